"""Meshes and splats share light. Each test runs on every route."""

import numpy as np
import pytest
from helpers import altered, balls, look, psnr, random_cloud, sheet
from pytest import approx

from engine import Ambient, App, Box, Camera, Fog, PointLight, Sky, Sphere, SpotLight, Sun
from engine.color import encoded, linear
from splat_plugin import SplatPlugin, Splats

GRAY = (0.5, 0.5, 0.5)
MIDDLE = 36, 48


def shown(color, times=1.0):
    return approx(255 * np.array(encoded(linear(color) * times)[:3]), abs=2)


def lay(app, color, height=0.0, half=3.0):
    """A level sheet of small splats."""
    x, z = np.mgrid[-half:half:0.05, -half:half:0.05].reshape(2, -1)
    return app.scene.spawn(Splats(balls(np.column_stack([x, np.full_like(x, height), z]), color, radius=0.04)))


def room(colors):
    """A closed cube of splats, with a colour for each of +x, -x, +y, -y, +z and -z."""
    across = np.mgrid[-2:2.01:0.2, -2:2.01:0.2].reshape(2, -1).T
    walls = [np.insert(across, axis, side, axis=1) for axis in range(3) for side in (2, -2)]
    return Splats(balls(np.vstack(walls), np.repeat(colors, len(across), axis=0), radius=0.2))


def at(frame, point):
    x, y, z = frame.intrinsics @ (np.linalg.inv(frame.pose) @ [*point, 1])[:3]
    return frame.rgb[int(y / z), int(x / z)].astype(int)


def shine(app, lamp, position=(0, 0, 0), target=(0, -1, 0)):
    entity = app.scene.spawn(lamp, position=position)
    entity.look_at(target)
    return entity


def test_unused_light_is_exactly_nothing(splat_app):
    splat_app.scene.spawn(Splats(random_cloud()), position=(0, 0, -3))
    plain = splat_app.capture().rgb
    splat_app.scene.spawn(Ambient(), Sun(brightness=0))
    assert (splat_app.capture().rgb == plain).all()
    splat_app.scene.spawn(Fog(), PointLight()).destroy()
    assert (splat_app.capture().rgb == plain).all()
    assert "light" not in [purpose for purpose, size in splat_app.stats.memory.items() if size > 10_000]


def test_a_mesh_is_lit_by_the_scan_around_it_and_follows_when_that_changes(splat_app):
    scan = splat_app.scene.spawn(room([(0.9, 0, 0), (0, 0, 0.9), *[(0, 0, 0)] * 4]))
    splat_app.scene.spawn(Sphere(0.5, roughness=1))
    look(splat_app, (0, 0, 1.5))
    for red_side in 1, -1:
        frame = splat_app.capture()
        (r, g, b), (r2, g2, b2) = (at(frame, (0.4 * side, -0.1, 0.28)) for side in (red_side, -red_side))
        assert r > b + 50 and b2 > r2 + 50 and g < 20 and g2 < 20
        scan.yaw = 180


def test_a_mirror_ball_shows_each_wall_where_it_is(splat_app):
    colors = np.array([(1, 0, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (0, 0, 1), (1, 1, 0)]) * 0.8
    splat_app.scene.spawn(room(colors))
    splat_app.scene.spawn(Sphere(0.5, metallic=1, roughness=0))
    splat_app.camera[Camera].ortho_height = 1.2
    look(splat_app, (0, 0, 1))
    rgb = splat_app.capture((120, 120)).rgb
    assert rgb[[60, 60, 25, 95, 60], [95, 25, 60, 60, 60]] == approx(255 * colors[:5], abs=25)


def test_meshes_in_two_rooms_each_take_their_own_light(splat_app):
    for x, color in (-2.5, (0.8, 0, 0)), (2.5, (0, 0.8, 0)):
        splat_app.scene.spawn(room([color] * 6), position=(x, 0, 0))
        splat_app.scene.spawn(Box(0.5), position=(x, 0, 0))
    splat_app.camera[Camera].ortho_height = 5
    look(splat_app, (0, 0, 1))
    left, right = splat_app.capture((100, 50)).rgb[25, [25, 75]].astype(int)
    assert left[0] > 150 > 30 > left[1] and right[1] > 150 > 30 > right[0]


def test_a_scanned_object_leaves_meshes_in_daylight(splat_app):
    splat_app.scene.spawn(Box(0.5), position=(0, -0.5, -2))
    alone = splat_app.capture().rgb
    splat_app.scene.spawn(Splats(random_cloud()), position=(0, 0, 3), scale=0.1)
    assert np.abs(splat_app.capture().rgb - alone.astype(int)).max() <= 3


def test_a_window_takes_probes_a_face_at_a_time(splat_app):
    for x, color in (0, (0.8, 0, 0)), (5, (0, 0.8, 0)):
        splat_app.scene.spawn(room([color] * 6), position=(x, 0, 0))
    box = splat_app.scene.spawn(Box(0.5))
    look(splat_app, (0, 0, 1.5))
    assert splat_app.display.preview()[MIDDLE][0] > 150  # the first is there at once
    box.position = (5, 0, 0)
    look(splat_app, (5, 0, 1.5), (5, 0, 0))
    frames = 1
    while splat_app.display.preview()[MIDDLE][1] < 150:
        frames += 1
    assert frames > 6


def test_a_ball_shades_the_floor_softly_and_less_as_it_rises(splat_app):
    lay(splat_app, GRAY)
    look(splat_app, (0, 0.8, 1))
    bare, ball = splat_app.capture((240, 180)), splat_app.scene.spawn(Sphere(0.1))
    darkening = []
    for height in 0.1, 0.35, 3, -0.3:
        ball.position = (0, height, 0)
        frame = splat_app.capture((240, 180))
        darkening.append([(at(bare, (x, 0, 0.03)) - at(frame, (x, 0, 0.03)))[0] for x in (0.12, 0.18, 0.3, 0.8)])
    resting, hovering, high, beneath = darkening
    assert resting[0] > resting[1] > resting[2] >= resting[3] and resting[0] > 20 and resting[3] <= 1
    assert 3 < hovering[0] < resting[0] and max(high) <= 2 and max(beneath) <= 1
    ball.position, ball[Sphere].shadows = (0, 0.1, 0), False
    assert at(splat_app.capture((240, 180)), (0.12, 0, 0.03)) == approx(at(bare, (0.12, 0, 0.03)))


def test_shade_is_the_same_in_a_window_and_far_from_the_origin(splat_app):
    things = [lay(splat_app, GRAY), splat_app.scene.spawn(Box(0.3), position=(0, 0.2, 0)), splat_app.camera]
    look(splat_app, (0, 0.8, 1))
    near = splat_app.capture().rgb
    assert psnr(splat_app.display.preview(), near) > 38
    for entity in things:
        entity.position += (5e6, 300, -5e6)
    assert psnr(splat_app.capture().rgb, near) > 45


def test_lamps_brighten_splats_by_their_colour_range_and_cone(splat_app):
    splat_app.scene.spawn(Splats(sheet(-2, GRAY)), Ambient(0.1))
    assert splat_app.capture().rgb[MIDDLE] == shown(GRAY, 0.1)
    sun = splat_app.scene.spawn(Sun("red", 0.5))
    assert splat_app.capture().rgb[MIDDLE] == shown(GRAY, np.array([0.6, 0.1, 0.1]))
    sun.destroy()
    bulb = splat_app.scene.spawn(PointLight(brightness=2, range=8))
    assert splat_app.capture().rgb[MIDDLE] == shown(GRAY, 0.1 + (15 / 16) ** 2)
    bulb[PointLight].range = 1.9
    assert splat_app.capture().rgb[MIDDLE] == shown(GRAY, 0.1)
    bulb.destroy()
    torch = splat_app.scene.spawn(SpotLight(brightness=2, range=8, angle=30))
    for target, dark in ((0.8, 0, -2), (-0.8, 0, -2)), ((-0.8, 0, -2), (0.8, 0, -2)):
        torch.look_at(target)
        frame = splat_app.capture()
        assert at(frame, target)[0] > 105 and at(frame, dark) == shown(GRAY, 0.1)


def test_a_lamp_lights_a_mesh_as_it_does_splats(splat_app):
    splat_app.scene.spawn(Splats(sheet(-2, GRAY)), Ambient(0), PointLight("orange", 2))
    splats = splat_app.capture().rgb[MIDDLE]
    splat_app.scene.spawn(Box((1, 1, 0.01), GRAY), position=(0, 0, -1.99))
    assert splat_app.capture().rgb[MIDDLE] == approx(splats, abs=2) and splats[0] > 100


@pytest.mark.parametrize("kind", [Sun, PointLight, SpotLight])
def test_meshes_shadow_splats_and_splats_shadow_meshes(splat_app, kind):
    scene = splat_app.scene
    scene.spawn(Ambient(0))
    lamp = shine(splat_app, kind(), (-3, 3, 0), (0, 0, 0))
    look(splat_app, (0, 3, 1))

    def shadowed_and_lit():
        frame = splat_app.capture()
        return at(frame, (0, 0, 0))[0], at(frame, (0, 0, -1))[0]

    floor, blocker = lay(splat_app, (1, 1, 1)), scene.spawn(Box((0.5, 0.05, 0.5)), position=(-1.5, 1.5, 0))
    for _ in range(2):
        dark, lit = shadowed_and_lit()
        assert dark < 15 and lit > 60
        blocker.position += (0, 0, 9)
        assert shadowed_and_lit()[0] > 60
        blocker.position -= (0, 0, 9)
        lamp[kind].shadows = False
        assert shadowed_and_lit()[0] > 60
        lamp[kind].shadows = True
        floor.destroy(), blocker.destroy()
        floor, blocker = scene.spawn(Box((6, 0.02, 6))), lay(splat_app, GRAY, half=0.25)
        blocker.position = (-1.5, 1.5, 0)


def test_a_lit_mesh_does_not_shadow_itself_nor_a_bulb_its_lamp(app):
    app.scene.spawn(Box((9, 1, 9)), Ambient(0), position=(0, -0.5, 0))
    look(app, (0, 3, 2))
    for lamp, *bulb in [Sun()], [PointLight(), Sphere(0.2)], [SpotLight(angle=150)]:
        entity = shine(app, lamp, (-2.5, 0.7, 0), (0, 0, 0))
        entity.add(*bulb)
        shadowed, lamp.shadows = app.capture().rgb, False
        assert psnr(shadowed, app.capture().rgb) > 50 and shadowed[MIDDLE][0] > 50
        entity.destroy()


@pytest.mark.parametrize("kind", ["splats", "mesh", "glass"])
def test_fog_and_exposure_act_alike_on_all(splat_app, kind):
    color = (0.6, 0.3, 0.1)
    box = Box((9, 9, 0.01), (*color, 0.999 if kind == "glass" else 1), unlit=True)
    splat_app.scene.spawn(Splats(sheet(0, color)) if kind == "splats" else box, position=(0, 0, -2))
    splat_app.camera[Camera].exposure = 1
    assert splat_app.capture().rgb[MIDDLE] == shown(color, 2)
    splat_app.scene.spawn(Fog("navy", distance=2))
    fog = linear((0, 0, 128 / 255))
    assert splat_app.capture().rgb[MIDDLE] == shown(encoded((linear(color) + fog) / 2), 2)
    splat_app.camera.yaw = 180
    assert splat_app.capture().rgb[MIDDLE] == shown(encoded(fog), 2)


def test_a_sky_shows_behind_splats_turns_with_its_entity_and_is_reflected(splat_app):
    panorama = np.zeros((32, 64, 3), np.uint8)
    panorama[:16, 24:40], panorama[:16, 40:56], panorama[:16, :8], panorama[:16, 56:] = np.eye(3)[[0, 1, 2, 2]] * 255
    sky = splat_app.scene.spawn(Sky(picture=panorama))
    splat_app.scene.spawn(Splats(balls([(0, 0.6, -2)], (1, 1, 1), radius=0.3, opacity=0.5)))
    frame = splat_app.capture()
    assert at(frame, (0, 0.6, -2)) == approx((255, 128, 128), abs=3) and not at(frame, (0, -1, -2)).any()
    sky.yaw = 90
    assert at(splat_app.capture(), (0, 0.6, -2)) == approx((128, 255, 128), abs=3)
    sky.yaw = 0
    splat_app.scene.spawn(Sphere(0.5, metallic=1, roughness=0), position=(0, 0, -1))
    red, green, blue = at(splat_app.capture(), (0, 0.08, -0.5))
    assert blue > 240 and max(red, green) < 60
    sky[Sky].picture, sky[Sky].color = None, "teal"
    assert splat_app.capture().rgb[0, 0].tolist() == [0, 128, 128]


@pytest.mark.parametrize("kind", ["splats", "mesh"])
def test_what_is_out_of_focus_is_blurred(splat_app, kind):
    x, y = np.mgrid[-1:0:0.004, -0.2:0.2:0.004].reshape(2, -1)
    half = Splats(balls(np.column_stack([x + 0.5, y, 0 * x]), (1, 1, 1), radius=0.003))
    splat_app.scene.spawn(half if kind == "splats" else Box((1, 0.4, 0.001), unlit=True), position=(-0.5, 0, -1))
    camera, widths = splat_app.camera[Camera], []
    for camera.focus in None, 1, 0.6, 5:
        row = splat_app.capture((300, 300)).rgb[150, 130:170, 0]
        widths.append(np.count_nonzero((row > 40) & (row < 240)))
    assert widths[0] <= 3 and widths[1] <= 3 and min(widths[2:]) >= 5


@pytest.mark.parametrize("alpha", [1, 0.6])
def test_edges_of_meshes_are_smooth_and_splats_stay_as_they_are(splat_app, alpha):
    splat_app.scene.spawn(Splats(random_cloud()), position=(0, 0, -4), scale=2)
    camera = splat_app.camera[Camera]
    for x, roll in (-0.4, 8), (0.4, 35):
        splat_app.scene.spawn(Box((0.5, 0.5, 0.001), (1, 1, 1, alpha), unlit=True), position=(x, 0, -1.5)).roll = roll
    smooth, camera.antialias = splat_app.capture((160, 120)).rgb, False
    rough = splat_app.capture((160, 120)).rgb
    true = splat_app.capture((960, 720)).rgb.reshape(120, 6, 160, 6, 3).mean(axis=(1, 3))
    edges = (smooth != rough).any(axis=2)
    assert 150 < edges.sum() < 600 and not edges[:25].any() and smooth[:25].any()
    assert psnr(smooth[edges], true[edges]) > psnr(rough[edges], true[edges]) + 5


def test_splats_inside_a_glass_ball_lie_between_its_two_surfaces(splat_app):
    splat_app.scene.spawn(Sphere(0.5, (1, 0, 0, 0.5), unlit=True), position=(0, 0, -2))
    for z, color in (-1, (1, 1, 1)), (-2, (0, 1, 0)), (-3, (0, 0, 1)):
        splat_app.scene.spawn(Splats(balls([(0, 0, z)], color, radius=0.5, opacity=0.5)))
    expected = np.array([1, 1, 1]) / 2 + (1 / 4 + 1 / 16, 1 / 8, 1 / 32)
    assert splat_app.capture().rgb[MIDDLE] == approx(255 * expected, abs=2)


def test_all_routes_draw_a_lit_scene_alike():
    pictures = []
    for route in "worker", "gpu", "tiles":
        with App([SplatPlugin(route)], headless=True) as app:
            with app.display.rendering() as renderer:
                renderer.gpu.fills_by_kernel = route == "tiles"
            app.camera[Camera].focus = 1
            lay(app, GRAY).add(Ambient(0.3), Fog(), Sky("skyblue"))
            app.scene.spawn(Splats(random_cloud(degree=1)), position=(-1, 0.5, 0), scale=0.4)
            app.scene.spawn(Sphere(0.3, "gold", metallic=1), position=(0, 0.3, 0))
            app.scene.spawn(Sphere(0.3, (1, 1, 1, 0.2)), position=(0.7, 0.3, 0))
            shine(app, SpotLight(brightness=3), (-2, 1.5, 0), (0, 0, 0))
            look(app, (0, 1, 2))
            pictures.append(app.capture((160, 120)).rgb)
    assert min(psnr(pictures[0], other) for other in pictures[1:]) > 42


@pytest.mark.parametrize(
    "make",
    [
        lambda: Sun(brightness=-1),
        lambda: PointLight(range=0),
        lambda: SpotLight(angle=180),
        lambda: Fog(distance=0),
        lambda: Camera(exposure=np.nan),
        lambda: Camera(focus=0),
        lambda: Box(metallic=2),
    ],
)
def test_bad_values_are_refused(make):
    with pytest.raises(ValueError):
        make()


def test_a_mesh_floor_takes_shade_and_a_mesh_ceiling_casts_none(splat_app):
    for height in -0.5, 3:
        splat_app.scene.spawn(Box((6, 1, 6)), position=(0, height, 0))
    splat_app.scene.spawn(Sphere(0.1), position=(0, 0.1, 0))
    look(splat_app, (0, 0.8, 1))
    before = splat_app.capture((240, 180))
    splat_app.scene.spawn(Splats(random_cloud()), position=(0, 0, 9), scale=0.01)
    after = splat_app.capture((240, 180))
    beside, far_off = (at(before, (x, 0, 0.03))[0] - at(after, (x, 0, 0.03))[0] for x in (0.12, 0.8))
    assert beside > 30 and abs(far_off) <= 2


def test_a_window_renews_every_probe_while_a_scan_keeps_moving(splat_app):
    scan = splat_app.scene.spawn(room([(0, 0, 0.8)] * 6))
    for x in -1.2, 1.2:
        splat_app.scene.spawn(Box(0.5), position=(x, 0, -0.5))
    splat_app.camera.position, splat_app.camera[Camera].ortho_height = (0, 0, 0.5), 3.6
    splat_app.capture()
    scan[Splats].cloud = room([(0.8, 0, 0)] * 6).cloud
    while splat_app.display.preview()[36, [24, 72], 0].min() < 100:
        scan.yaw += 0.01


def test_sunlight_follows_a_scan_that_turns_with_the_camera(splat_app):
    cloud = sheet(-2, GRAY)
    table = splat_app.camera.parent = splat_app.scene.spawn()
    flat = altered(cloud, scales=cloud.scales * (1, 1, 0.01)).with_sh_degree(1)
    splat_app.scene.spawn(Splats(flat), parent=table)
    splat_app.scene.spawn(Sun(), Ambient(0))
    assert splat_app.capture().rgb[MIDDLE] == shown(GRAY)
    table.yaw = 180
    assert splat_app.capture().rgb[MIDDLE][0] < 20


def test_fog_is_even_for_an_orthographic_camera(splat_app):
    splat_app.scene.spawn(Splats(sheet(-1, GRAY)), Fog("black", 1))
    splat_app.scene.spawn(Box((9, 1, 0.01), GRAY, unlit=True), position=(0, 1, -0.99))
    splat_app.camera[Camera].ortho_height = 3
    assert np.abs(splat_app.capture().rgb[[10, 10, 60, 60], [2, 48, 2, 48]] - 92.0).max() <= 2


def test_shade_stays_put_when_a_far_sky_shows_a_little_through_the_floor(splat_app):
    x, z = np.mgrid[-2:2:0.05, -2:2:0.05].reshape(2, -1)
    splat_app.scene.spawn(Splats(balls(np.column_stack([x, 0 * x, z]), GRAY, radius=0.04, opacity=0.7)))
    splat_app.scene.spawn(Sphere(0.1), position=(0, 0.1, 0))
    look(splat_app, (0, 1, 0.3))
    alone = splat_app.capture()
    splat_app.scene.spawn(Splats(balls([(0, -150, -45)], (0, 0, 0), radius=200)))
    frame = splat_app.capture()
    assert frame.depth[60, 48] > 1.3 * alone.depth[60, 48]
    assert at(frame, (0.13, 0, 0)) == approx(at(alone, (0.13, 0, 0)), abs=4) and at(frame, (0.13, 0, 0))[0] < 110
