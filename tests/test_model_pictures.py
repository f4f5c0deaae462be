"""What the Khronos sample models are made to show."""

import numpy as np
import pytest
from helpers import look, psnr

from engine import App, Camera, Model


@pytest.fixture
def app():
    with App(headless=True, background="gray", size=(600, 500)) as app:
        yield app


@pytest.fixture
def show(app, shared):
    """Spawns a model, two metres across, before the camera."""

    def show(name, animation=None, eye=(0, 0, 1.9)):
        model = Model(shared / "meshes" / name, animation)
        low, high = model.bounds
        scale = 2 / (high - low).max()
        look(app, eye)
        return app.scene.spawn(model, scale=scale, position=-(low + high) / 2 * scale)

    return show


def patch(picture, x, y, half):
    return picture[y - half : y + half, x - half : x + half].astype(float)


def green(pixels):
    return (pixels[..., 1] > pixels[..., 0] + 40) & (pixels[..., 1] > pixels[..., 2] + 40)


def red(pixels):
    return pixels[..., 0] > pixels[..., 1] + 60


def test_mirrored_nodes_show_their_fronts_and_are_lit_alike(app, show):
    show("NegativeScaleTest.glb")
    rgb = app.capture().rgb
    for x, y in [(x, y) for x in (299, 384, 468) for y in (131, 183)]:
        assert green(patch(rgb, x, y, 18)).mean() > 0.1 and not red(patch(rgb, x, y, 18)).any()
    for y in 293, 349, 404:
        assert np.abs(patch(rgb, 344, y, 14) - patch(rgb, 432, y, 14)).mean() < 8
    assert patch(rgb, 432, 281, 3).mean() > patch(rgb, 432, 307, 3).mean() + 20


def test_alpha_is_ignored_blended_or_cut_off(app, show):
    entity = show("AlphaBlendModeTest.glb")
    shown = app.capture().rgb
    tests = [part for part in entity[Model].parts if part.entity.name.startswith("Test")]
    for part in tests:
        part.visible = False
    change = np.abs(shown - app.capture().rgb.astype(float)).mean(axis=2)
    # Each panel's alpha runs from 0 at its top to 1 at its foot.
    opaque, blend, *masks = (change[212:290, x - 12 : x + 12].mean(axis=1) for x in (147, 226, 306, 386, 466))
    assert opaque.min() > 25
    assert (np.diff((blend / opaque).reshape(6, -1).mean(axis=1)) > 0.05).all()
    for mask, cutoff in zip(masks, (0.25, 0.5, 0.75), strict=True):
        assert (mask < 3).mean() == pytest.approx(cutoff, abs=0.06)


@pytest.mark.parametrize("columns", [(99, 150, 201, 251), (349, 399, 450, 501)])
def test_normal_maps_are_lit_as_the_geometry_is_however_they_are_turned_or_mirrored(app, show, columns):
    show("NormalTangentMirrorTest/NormalTangentMirrorTest.gltf")
    app.camera[Camera].ortho_height = 2.194  # so that all the columns reflect the same
    rgb = app.capture().rgb
    for y in 111, 172, 237, 301, 364:
        geometry, *mapped = (patch(rgb, x, y, 11).mean(axis=2).ravel() for x in columns)
        assert min(np.corrcoef(geometry, one)[0, 1] for one in mapped) > 0.8


def test_the_fox_is_drawn_where_its_skin_is(app, show):
    fox = show("Fox.glb", "Run", eye=(1.9, 0, 0))
    before = app.capture().rgb
    app.step(0.4)
    frame, (part,) = app.capture(), fox[Model].parts
    assert psnr(before, frame.rgb) < 30 and red(frame.rgb.astype(float)).mean() > 0.03
    geometry, joints = part.geometry, np.array([joint.world_matrix for joint in part.skin.joints])
    blends = np.einsum(
        "vj,vjrc->vrc", geometry.weights, (joints @ part.skin.inverse_binds)[geometry.joints.astype(int)]
    )
    points = np.einsum("vrc,vc->vr", blends, np.column_stack([geometry.vertices, np.ones(len(blends))]))
    seen = points @ np.linalg.inv(app.camera.world_matrix).T[:, :3] * (1, -1, -1) @ frame.intrinsics.T
    pixels, drawn = seen[:, :2] / seen[:, 2:], np.argwhere(np.isfinite(frame.depth))[:, ::-1]
    for end in np.min, np.max:
        assert end(drawn, axis=0) == pytest.approx(end(pixels, axis=0), abs=3)


def test_copies_in_different_poses_are_one_draw(app, show):
    for name in "Run", "Walk", "Survey", None:
        show("Fox.glb", name)
    assert [len(batch.instances) for batch in app.meshes.all] == [4]


def test_only_the_trucks_wheels_turn(app, show):
    show("CesiumMilkTruck.glb", "animation 0", eye=(0, 0, 2.2))
    before = app.capture().rgb
    app.step(0.2)
    rows, columns = np.nonzero(np.abs(app.capture().rgb - before.astype(float)).max(axis=2) > 12)
    assert rows.min() > 290 and (columns < 250).sum() > 100 and (columns > 350).sum() > 100
