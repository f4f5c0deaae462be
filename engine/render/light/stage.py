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
    sky: Setup = NO_SETUP
    background: Rgba | None = None


DAYLIGHT = Lit()


class Stage:
    def __init__(self, app: App, gpu: Gpu, meshes: MeshPass, bounds: MeshBounds, textures: Textures) -> None:
        self._app, self._gpu, self._bounds, self._textures = app, gpu, bounds, textures
        self._shade, self._shadows = Shade(gpu, meshes, app.meshes), Shadows(gpu, meshes, app.meshes)
        self._table = LampTable(gpu)
        self._has_scenery = False

    def light(self, view: View) -> Lit:
        """Takes the probes and shadow maps that the view lacks."""
        app, lights, camera = self._app, self._app.lights, view.camera
        scenery = Scenery.of(app.plugins, view) if app.meshes.all else None
        self._has_scenery = bool(scenery and scenery.plugins)
        if not (lights or camera.exposure or self._has_scenery):
            self._shadows.maps = {}
            return DAYLIGHT
        lamps, stage = [lamp for lamp in lights.all(Lamp) if lamp.brightness], self._gpu.stopwatch.stage
        surroundings, self._shadows.maps = NO_SETUP, {}
        if scenery and scenery.plugins:
            with stage("probes"):
                self._probes.update(view, self._bounds.balls(view.transforms), scenery)
            surroundings = self._probes.setup(view)
        if scenery and lamps:
            with stage("shadows"):
                self._shadows.update(view, self._bounds.balls(view.transforms), scenery, lamps)
        fog, sky = lights.newest(Fog), lights.newest(Sky)
        light = self._lighting(view, lamps, lights.newest(Ambient), fog)
        backdrop = self._sky(view, sky) if sky else NO_SETUP
        if scenery and sky:
            surroundings |= backdrop | self._panoramas.with_sky(backdrop.uniforms.get("sky_picture"))
        meshes = surroundings | Setup(light.defines | {"OWN_SUN": bool(lights.newest(Sun))}, light.uniforms)
        background = encoded(np.multiply(light.uniforms["fog"][:3], 2**camera.exposure)) if fog else None
        return Lit(light, meshes, backdrop, background)

    def backdrop(self, view: View, lit: Lit) -> Setup:
        """For `compose.frag`: the sky and the shade. It draws the shade, so it is best asked while the GPU is busy."""
        backdrop = lit.sky
        if self._has_scenery:
            with self._gpu.stopwatch.stage("shade"):
                backdrop |= self._shade.of(view, self._bounds.balls(view.transforms))
        if not backdrop.defines:
            return backdrop
        starts, steps = view.view_to_world[:3, :3] @ view.lens.rays
        return backdrop | Setup(lit.light.defines, lit.light.uniforms | {"ray_starts": starts, "ray_steps": steps})

    def _lighting(self, view: View, lamps: list[Lamp], ambient: Ambient | None, fog: Fog | None) -> Light:
        """For `lighting.glsl`."""
        exposure, turn = view.camera.exposure, view.view_to_world[:3, :3]
        dimming = linear(ambient.color) * ambient.brightness if ambient else np.ones(3)
        if not (fog or exposure or lamps or (dimming != 1).any()):
            return NO_LIGHT
        air = (*(linear(fog.color) * dimming).tolist(), 1 / fog.distance) if fog else (0, 0, 0, 0)
        numbers = {"ambient": tuple(dimming.tolist()), "fog": air, "exposure": 2**exposure}
        table, key = self._table.of(view, lamps, self._shadows)
        uniforms = numbers | table.uniforms | {"view_to_world": turn, "parallel_rays": view.lens.orthographic}
        return Light({"LIGHTING": True, **table.defines}, uniforms, (*numbers.values(), key, turn.tobytes()))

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
