"""A plugin: snow that falls in a box around an entity, with no work for Python in a frame. See docs/plugins.md."""

from pathlib import Path

import moderngl

from engine import App, Component, Numbers, Plugin, Setting, Shader, View, triple

SHADERS = Path(__file__).with_name("snow.frag"), Path(__file__).with_name("snow.vert")


class Snow(Component):
    size = Setting(triple)

    def __init__(self, size: Numbers = (10, 5, 10), flakes: int = 20_000) -> None:
        self.size, self.flakes = size, flakes

    def attached(self) -> None:
        self.app.plugin(SnowPlugin).falls.append(self)

    def detached(self) -> None:
        self.app.plugin(SnowPlugin).falls.remove(self)


class SnowPlugin(Plugin):
    def install(self, app: App) -> None:
        self.app = app
        self.falls: list[Snow] = []
        self._quads: dict[Shader, moderngl.VertexArray] = {}
        app.scene.register(Snow)

    def has_opaque(self) -> bool:
        return bool(self.falls)

    def draw_opaque(self, view: View) -> None:
        shader = view.gpu.shader(*SHADERS, **view.light.defines)
        if shader not in self._quads:
            self._quads[shader] = view.gpu.gl.vertex_array(shader.program, [])
        shader.set(projection=view.lens.projection, time=self.app.time, **view.light.uniforms)
        for snow in self.falls:
            to_view = view.world_to_view @ view.transforms[snow.entity.slot]
            shader.set(to_view=to_view, size=snow.size, number=snow.entity.number)
            self._quads[shader].render(moderngl.TRIANGLE_STRIP, vertices=4, instances=snow.flakes)

    def counts(self) -> dict[str, int]:
        return {"snowflakes": sum(snow.flakes for snow in self.falls)}
