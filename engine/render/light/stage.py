"""All that lights a picture: it keeps the probes, shade and shadows up to date, and hands them to each view."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine.atmosphere import Ambient, Fog, Sky
from engine.color import Rgba, encoded, linear
from engine.lights import Lamp, Sun
from engine.material import Texture
from engine.maths import polar_factor
from engine.render.bounds import MeshBounds
from engine.render.gpu import Gpu
from engine.render.light.lamps import LampTable
from engine.render.light.panoramas import Panoramas
from engine.render.light.probes import Probes
from engine.render.light.scenery import Scenery
from engine.render.light.shade import Shade
from engine.render.light.shadows import Shadows
from engine.render.meshes import MeshPass
from engine.render.shader import NO_SETUP, Setup
from engine.render.textures import Textures
from engine.render.view import NO_LIGHT, Light, View

if TYPE_CHECKING:
    from engine.app import App


class Lit(NamedTuple):
    """The light of one view, as each pass takes it."""

    light: Light = NO_LIGHT
    meshes: Setup = NO_SETUP
    backdrop: Setup = NO_SETUP
    """The sky, and the shade on splats, for `compose.frag`."""
    background: Rgba | None = None
    is_shaded: bool = False


DAYLIGHT = Lit()


class Stage:
    def __init__(self, app: App, gpu: Gpu, meshes: MeshPass, bounds: MeshBounds, textures: Textures) -> None:
        self._app, self._gpu, self._bounds, self._textures = app, gpu, bounds, textures
        self._shade, self._shadows = Shade(gpu, meshes, app.meshes), Shadows(gpu, meshes, app.meshes)
        self._table = LampTable(gpu)
        self._has_scenery = False
        self._lamps: list[Lamp] = []

    def prepare(self, view: View) -> None:
        """Once for a picture, and any feeds in it."""
        app, stage = self._app, self._gpu.stopwatch.stage
        self._lamps = [lamp for lamp in app.lights.all(Lamp) if lamp.brightness] if app.lights else []
        scenery = Scenery.of(app.plugins, view) if app.meshes.all else None
        self._has_scenery = bool(scenery and scenery.plugins)
        if not (scenery and (scenery.plugins or self._lamps)):
            self._shadows.maps = {}
            return
        balls = self._bounds.balls(view.transforms)
        if self._has_scenery:
            with stage("probes"):
                self._probes.update(view, balls, scenery)
            with stage("shade"):
                self._shade.update(view, balls)
        with stage("shadows"):
            self._shadows.update(view, balls, scenery, self._lamps)

    def light(self, view: View) -> Lit:
        lights, camera = self._app.lights, view.camera
        if not (lights or camera.exposure or self._has_scenery):
            return DAYLIGHT
        fog, sky = lights.newest(Fog), lights.newest(Sky)
        light = self._lighting(view, lights.newest(Ambient), fog, camera.exposure)
        meshes = Setup(light.defines | {"OWN_SUN": bool(lights.newest(Sun))}, light.uniforms)
        shade = self._shade.setup(view) if self._has_scenery else NO_SETUP
        backdrop = shade | (self._sky(view, sky) if sky else NO_SETUP)
        if self._app.meshes.all:
            meshes |= backdrop | (self._probes.setup(view) if self._has_scenery else NO_SETUP)
            if sky:
                meshes |= self._panoramas.with_sky(backdrop.uniforms.get("sky_picture"))
        if backdrop.defines:
            starts, steps = view.view_to_world[:3, :3] @ view.lens.rays
            backdrop |= Setup(light.defines, light.uniforms | {"ray_starts": starts, "ray_steps": steps})
        background = encoded(np.multiply(light.uniforms["fog"][:3], 2**camera.exposure)) if fog else None
        return Lit(light, meshes, backdrop, background, is_shaded=bool(shade.defines))

    def _lighting(self, view: View, ambient: Ambient | None, fog: Fog | None, exposure: float) -> Light:
        """For `lighting.glsl`."""
        dimming = linear(ambient.color) * ambient.brightness if ambient else np.ones(3)
        if not (fog or exposure or self._lamps or (dimming != 1).any()):
            return NO_LIGHT
        air = (*(linear(fog.color) * dimming).tolist(), 1 / fog.distance) if fog else (0, 0, 0, 0)
        numbers = {"ambient": tuple(dimming.tolist()), "fog": air, "exposure": 2**exposure}
        lamps, key = self._table.of(view, self._lamps, self._shadows)
        uniforms = numbers | lamps.uniforms | {"view_to_world": view.view_to_world[:3, :3]}
        return Light({"LIGHTING": True, **lamps.defines}, uniforms, (*numbers.values(), key))

    def _sky(self, view: View, sky: Sky) -> Setup:
        """For `sky.glsl`."""
        turn = polar_factor(view.transforms[sky.entity.slot, :3, :3]).T
        uniforms: dict[str, object] = {"sky_color": tuple(linear(sky.color).tolist()), "to_sky": turn}
        if sky.picture:
            uniforms["sky_picture"] = self._textures.of(Texture(sky.picture, wrap=("repeat", "clamp")), is_color=True)
        return Setup({"SKY": True, "SKY_PICTURE": bool(sky.picture)}, uniforms)

    @cached_property
    def _panoramas(self) -> Panoramas:
        return Panoramas(self._gpu)

    @cached_property
    def _probes(self) -> Probes:
        return Probes(self._gpu, self._panoramas)
