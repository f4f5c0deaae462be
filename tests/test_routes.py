"""What the routes do to be fast must never show: lists that grow, depths that are guessed, work that is kept."""

import os
import subprocess

import numpy as np
import pytest
from helpers import altered, balls, by_contract, look, psnr, random_cloud, sheet, start_script
from PIL import Image
from pytest import approx

from engine import App, Box, GraphicsError
from engine.render import gpu, shader
from splat_plugin import HOUSE, SplatCloud, SplatPlugin, Splats
from splat_plugin.cli import main
from splat_plugin.routes import trial
from splat_plugin.routes.compute import lists

RED, GREEN, BLUE = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def app_for(route, *sources, size=(96, 72), **options):
    app = App([SplatPlugin(route, **options)], headless=True, size=size)
    for source in sources:
        app.scene.spawn(Splats(source))
    return app


def walls():
    """Three, each thick enough to hide all behind it."""
    layers = [(z - gap, color) for z, color in [(-2, RED), (-4, GREEN), (-6, BLUE)] for gap in (0, 0.01, 0.02)]
    return [SplatCloud.merged(*(sheet(z, color, -z) for z, color in layers[at : at + 3])) for at in (0, 3, 6)]


def test_a_picture_does_not_depend_on_those_before_it(route):
    with app_for(route, HOUSE, size=(240, 135)) as walking, app_for(route, HOUSE, size=(240, 135)) as jumping:
        for step in range(6):
            for app in walking, jumping:
                if app is jumping:
                    look(app, (50, 50, 50), (60, 60, 60))
                    app.capture()
                look(app, (-3 + 0.08 * step, 1.6, 6.5 - 0.05 * step), (1, 1.4, 0))
            first, second = walking.capture(), jumping.capture()
            assert np.array_equal(first.rgb, second.rgb) and np.array_equal(first.depth, second.depth)


def test_what_was_hidden_is_skipped_until_it_shows():
    with app_for("tiles", *walls(), size=(192, 128)) as app:
        front, counts = list(app.scene)[1], []
        for _ in range(2):
            app.camera.position += (0.001, 0, 0)
            assert (app.capture().rgb == (255, 0, 0)).all()
            counts.append(app.stats.counts)
        assert counts[1]["splats in view"] < counts[0]["splats in view"] / 2 and counts[1]["passes"] == 1
        front.position = (2, 0, 0)
        rgb = app.capture().rgb
        assert (rgb[:, :60] == (0, 255, 0)).all() and (rgb[:, 110:] == (255, 0, 0)).all()
        assert app.stats.counts["passes"] == 2


def test_splats_show_as_soon_as_a_mesh_stops_hiding_them(route):
    with app_for(route, *walls()) as app:
        box = app.scene.spawn(Box((9, 9, 0.1), BLUE, unlit=True), position=(0, 0, -1))
        for _ in range(3):
            app.camera.position += (0.001, 0, 0)
            assert (app.capture().rgb == (0, 0, 255)).all()
        box.position = (0, 0, -9)
        assert app.capture().rgb.reshape(-1, 3).min(axis=0) == approx((255, 0, 0), abs=1)


@pytest.mark.parametrize("route", ["gpu", "tiles"])
def test_a_still_scene_is_not_sorted_again(route):
    with app_for(route, walls()[0]) as app:
        first = [app.capture() for _ in range(2)][-1]
        assert "blend" in app.stats.gpu_ms
        assert np.array_equal(app.capture().rgb, first.rgb) and "sort" not in app.stats.gpu_ms
        app.camera.yaw = 1
        app.capture()
        assert "sort" in app.stats.gpu_ms


def test_no_count_comes_back_during_a_frame_of_the_gpu_route(monkeypatch):
    monkeypatch.delattr(lists.Lists, "read_counts")
    with app_for("gpu", walls()[0]) as app:
        assert app.display.preview()[36, 48, 0] > 250


def test_a_nose_against_a_wall(splat_app):
    cloud = altered(random_cloud(300, size=3), opacities=np.full(300, 0.02))
    splats = Splats(cloud)
    splat_app.scene.spawn(splats, position=(0, 0, -1.1))
    small, large = splat_app.capture((20, 12)).rgb, splat_app.capture((1020, 612)).rgb
    assert psnr(small, by_contract(splat_app, splats, size=(20, 12))[0]) > 50
    assert psnr(large[25::51, 25::51], small) > 40


@pytest.mark.parametrize("route", ["tiles"])  # the only one whose lists grow with the picture
def test_a_whole_chunk_that_fills_an_8k_picture(splat_app):
    centers, colors = np.outer(np.linspace(-3, -2, 256), (0, 0, 1)), np.repeat([BLUE, GREEN, RED], [254, 1, 1], axis=0)
    splat_app.scene.spawn(Splats(balls(centers, colors, radius=500, opacity=0.5)))
    splat_app.display.size = 7680, 4320
    assert np.abs(splat_app.display.preview()[::7, ::7] - np.array([127.5, 63.75, 63.75])).max() < 1.5


@pytest.mark.parametrize(("count", "depths"), [(1_000_000, 1_000_000), (200_000, 1), (80_000, 7)])
def test_a_crowd_in_one_tile_keeps_its_order(splat_app, count, depths):
    """The crowd covers one pixel, and the three splats at the far end of its list another."""
    random = np.random.default_rng(0)
    centers = np.column_stack([np.zeros((count, 2)), -2 - random.permutation(count) % depths / depths])
    crowd = balls(centers, random.random((count, 3)), radius=1e-4, opacity=0.05)
    marks = balls([(1, 0, -4.2), (1, 0, -4), (1, 0, -4.1)], np.eye(3), radius=0.1, opacity=0.6)
    splats = Splats(SplatCloud.merged(crowd, marks))
    splat_app.scene.spawn(splats)
    rgb = splat_app.capture((31, 31)).rgb
    rows = splat_app.plugin(SplatPlugin).route.store.hold(splats.cloud).rows
    nearest = rows[np.argsort(-splats.cloud.centers[rows, 2], kind="stable")]
    splats.cloud = splats.cloud[np.concatenate([nearest[:3000], nearest[-3:]])]
    assert np.abs(rgb - by_contract(splat_app, splats, size=(31, 31))[0])[15, [15, 22]].max() <= 2


@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize(("precision", "least"), [("full", 55), ("byte", 50)])
def test_precisions(route, precision, least, degree):
    with app_for(route, random_cloud(degree=degree), random_cloud(50, 1, degree=1), precision=precision) as app:
        look(app, (1, 1.5, 2))
        assert (
            psnr(app.capture().rgb, by_contract(app, *(one[Splats] for one in app.scene if Splats in one))[0]) > least
        )


def test_each_precision_takes_its_bytes():
    cloud = random_cloud(200_000, degree=3, size=1e-4)
    for precision, size in ("full", 256), ("half", 128), ("byte", 85.3):  # with the unused rows of a page
        with app_for("tiles", cloud, precision=precision) as app:
            app.capture((1, 1))
            assert app.stats.memory["splats"] == approx(size * len(cloud), abs=4.4e6)
    with pytest.raises(ValueError, match="precision must be one of full, half, byte"):
        SplatPlugin(precision="double")


def test_render_takes_a_precision(shared, tmp_path):
    pictures, views = [], shared / "reference/leica/views.json"
    for precision in "full", "byte":
        options = ["--views", views, "--out", tmp_path, "--route", "tiles", "--precision", precision]
        assert main(["render", *map(str, [shared / "scans/leica.ply", *options])]) == 0
        pictures.append(np.array(Image.open(tmp_path / "0.png")))
    assert 50 < psnr(*pictures) < 100


def test_splats_blend_behind_another_plugins_drawing(route):
    with App([SplatPlugin(route), other := SplatPlugin(route)], headless=True, size=(9, 9)) as app:
        app.scene.spawn(Splats(random_cloud(900)), position=(0, 0, 5))
        app.scene.spawn(Splats(balls([(0, 0, -2)], RED, 50, opacity=0.5)))
        other.show(app.scene.spawn(), balls([(0, 0, -4)], BLUE, 50), np.eye(4))
        frame = app.capture()
        assert frame.rgb[4, 4].tolist() == approx((128, 0, 127), abs=1) and frame.depth[4, 4] == approx(3, abs=0.01)


def test_what_is_far_behind_a_nearly_opaque_splat_still_counts(splat_app):
    splat_app.scene.spawn(Splats(balls([(0, 0, -1)], (0, 0, 0), 500, opacity=0.994)))
    splat_app.scene.spawn(Box((999, 999, 2), "white", unlit=True), position=(0, 0, -101))
    assert splat_app.capture().depth[36, 48] == approx(1.6, abs=0.03)
    splat_app.plugin(SplatPlugin).quality = "exact"
    assert splat_app.display.preview()[36, 48, 0] > 0


def test_one_splat_absurdly_far_off_harms_no_other(splat_app):
    cloud = random_cloud()
    splats = Splats(SplatCloud.merged(cloud, altered(cloud[:1], centers=np.float32([(1e20, -1e20, 1e20)]))))
    splat_app.scene.spawn(splats, position=(0, 0, -3))
    rgb, splats.cloud = splat_app.capture().rgb, cloud
    assert psnr(rgb, splat_app.capture().rgb) > 60


@pytest.mark.parametrize("route", ["gpu", "tiles"])
def test_an_emptied_scene_gives_its_lists_back(splat_app):
    entity, sizes = splat_app.scene.spawn(), []
    for cloud in random_cloud(200_000, size=0.001), random_cloud(0), walls()[0]:
        entity.destroy()
        entity = splat_app.scene.spawn(Splats(cloud), position=(0, 0, -3))
        sizes.append((splat_app.capture().rgb.any(), splat_app.stats.memory["splat lists"]))
    assert [shows for shows, _ in sizes] == [True, False, True] and sizes[1][1] < sizes[0][1] / 4


@pytest.mark.parametrize("route", ["gpu", "tiles"])
@pytest.mark.parametrize("calls", range(3))
def test_ctrl_c_between_kernels_leaves_later_pictures_right(splat_app, monkeypatch, calls):
    def interrupt(kernel, *arguments, run=shader.Kernel.run_indirect, turns=iter(range(9))):  # noqa: B008
        run(kernel, *arguments)
        if next(turns) == calls:
            raise KeyboardInterrupt

    splat_app.scene.spawn(Splats(random_cloud()), position=(0, 0, -3))
    before = splat_app.capture().rgb
    splat_app.camera.yaw = 5
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shader.Kernel, "run_indirect", interrupt)
        splat_app.capture()
    splat_app.camera.yaw = 0
    assert np.array_equal(splat_app.capture().rgb, before)


@pytest.mark.parametrize("route", ["tiles"])
@pytest.mark.parametrize("failing", range(2))
def test_running_out_of_memory_is_a_clear_error_that_passes(splat_app, monkeypatch, failing):
    def errors(_, turns=iter(range(99))):  # noqa: B008
        return {"GL_OUT_OF_MEMORY"} if next(turns) == failing else set()

    entity = splat_app.scene.spawn(Splats(random_cloud(600, size=3)))
    pictures = []
    for z in -900, -1.1, -900, -1.1:
        entity.position = (0, 0, z)
        if len(pictures) == 1:
            with (
                monkeypatch.context() as patch,
                pytest.raises(GraphicsError, match=r"no room for \d+ MB of splat lists"),
            ):
                patch.setattr(gpu.Gpu, "_errors", errors)
                splat_app.capture((480, 480))
            pictures.append(None)
        else:
            pictures.append(splat_app.capture((480, 480)).rgb)
    assert np.array_equal(pictures[0], pictures[2])
    assert psnr(pictures[3][7::15, 7::15], by_contract(splat_app, entity[Splats], size=(32, 32))[0]) > 35


def test_stats(splat_app):
    assert splat_app.stats.gpu_ms == {}
    for z in -3, 3:
        splat_app.scene.spawn(Splats(random_cloud(512, size=0.01)), position=(0, 0, z))
    splat_app.scene.spawn(Box(0.1), position=(0, 0, -1))
    splat_app.capture()
    stats = splat_app.stats
    assert {"meshes", "project", "blend"} <= stats.gpu_ms.keys() and min(stats.gpu_ms.values()) > 0
    assert stats.counts["splats"] == 1024 and stats.counts["splats in view"] == approx(512, abs=8)
    assert stats.memory.keys() == {"light", "meshes", "pictures", "splats", "splat lists"}
    assert "splats: 1,024" in str(stats) and "blend: " in str(stats)


class TestAuto:
    @pytest.fixture(autouse=True)
    def nothing_remembered(self, monkeypatch, tmp_path):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    @staticmethod
    def picked():
        with app_for("auto", sheet(-2, RED)) as app:
            assert app.capture().rgb[36, 48, 0] == 255
            return app.plugin(SplatPlugin).route.name

    @staticmethod
    def seem_to_take(monkeypatch, **seconds):
        real = trial.Trial._time
        monkeypatch.setattr(trial.Trial, "_time", lambda self, route, n: real(self, route, n) * 0 + seconds[route.name])

    @pytest.mark.parametrize("fastest", ["worker", "gpu", "tiles"])
    def test_takes_the_fastest_and_remembers_it(self, monkeypatch, fastest):
        self.seem_to_take(monkeypatch, **{"worker": 2, "gpu": 2, "tiles": 2, fastest: 1})
        assert self.picked() == fastest
        monkeypatch.delattr(trial, "Trial")
        assert self.picked() == fastest

    @pytest.mark.parametrize(
        ("right", "wrong", "left"),
        [
            ("void gather_sums(", "void gather_sums(,", "gpu"),
            ("next = findMSB", "next = findLSB", "gpu"),
            ("imageStore(veil_depth", "imageStore(,veil_depth", "gpu"),
            ("pair.y < other.y", "pair.y > other.y", "worker"),
            ("if (cell.x == start) return;", "return;", "worker"),
        ],
    )
    def test_passes_over_a_route_that_this_driver_gets_wrong(self, monkeypatch, right, wrong, left):
        real = shader.shader_source
        monkeypatch.setattr(shader, "shader_source", lambda *arguments: real(*arguments).replace(right, wrong))
        self.seem_to_take(monkeypatch, tiles=1, gpu=2, worker=3)
        assert self.picked() == left

    def test_a_damaged_memory_is_replaced(self, tmp_path):
        self.picked()
        [path] = tmp_path.rglob("*.json")
        path.write_bytes(b"\xff[")
        assert f'"{self.picked()}"' == path.read_text()

    def test_on_gl_41_it_takes_the_worker_and_the_others_say_why_not(self, tmp_path):
        game = """
            from engine import App, GraphicsError
            from splat_plugin import HOUSE, SplatPlugin, Splats
            for route in "auto", "tiles":
                with App([plugin := SplatPlugin(route)], headless=True, size=(8, 8)) as app:
                    app.scene.spawn(Splats(HOUSE))
                    try:
                        print(app.capture().rgb.any(), plugin.route.name)
                    except GraphicsError as error:
                        print(error)
        """
        gl_41 = os.environ | {"MESA_GL_VERSION_OVERRIDE": "4.1", "MESA_GLSL_VERSION_OVERRIDE": "410"}
        out, _ = start_script(tmp_path, game, env=gl_41, stderr=subprocess.STDOUT).communicate(timeout=60)
        assert out.startswith("True worker\nthe tiles route needs OpenGL 4.3")
