"""The plugin interface, used as a third party would."""

from helpers import sheet

from demos.plugins.snow import Snow, SnowPlugin
from engine import Ambient, App, Box, Mirror, Plugin, Sun
from splat_plugin import SplatPlugin, Splats


def test_snow_falls_among_splats_takes_their_light_and_is_saved(route, tmp_path):
    with App([SnowPlugin(), SplatPlugin(route)], headless=True, size=(160, 120)) as app:
        wall = app.scene.spawn(Splats(sheet(-1, (0, 0, 1))))
        snow = app.scene.spawn(Snow((2, 2, 2), 2000), position=(0, 0, -1))
        frame = app.capture(ids=True)
        flakes = frame.ids == snow.number
        assert 300 < flakes.sum() < 9000 and frame.depth[flakes].max() < 1.001
        assert frame.rgb[flakes, 0].mean() > 200 and app.stats.counts["snowflakes"] == 2000
        app.step(0.5)
        app.scene.spawn(Ambient(0.1))
        later = app.capture(ids=True)
        assert (later.ids != frame.ids).any() and 60 < later.rgb[..., 0].max() < 100
        wall.destroy()
        app.scene.save(tmp_path / "snow.json")
        app.scene.load(tmp_path / "snow.json")
        assert app.scene.find(snow.name)[Snow].flakes == 2000
        app.camera.yaw, app.camera.position = 180, (0, 0, 0.1)
        assert not app.capture().rgb.any()
        app.scene.spawn(Mirror((3, 3)), position=(0, 0, 0.3)).yaw = 180
        assert app.capture().rgb.any()


def test_opaque_scenery_shadows_and_lights_meshes():
    class Blizzard(SnowPlugin):
        def scenery(self, view):
            return {view.transforms[snow.entity.slot].tobytes(): 1 for snow in self.falls}

    with App([Blizzard(), Plugin()], headless=True, size=(32, 32)) as app:
        app.scene.spawn(Box((0.1, 0.1, 0.01)), Sun(), position=(0, 0, -0.15))
        ambient = app.scene.spawn(Ambient(0))
        snow = app.scene.spawn(Snow((0.3, 0.3, 0.1), 20_000), position=(0, 0, 0.1))
        shadowed = app.capture().rgb[16, 16, 0]
        ambient.destroy()
        lit_by_snow, snow.position = app.capture().rgb[16, 16, 0], (9, 0, 0)
        app.scene.spawn(Ambient(0))
        assert (shadowed, app.capture().rgb[16, 16, 0]) == (0, 255)
        assert lit_by_snow > 170
