import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from engine import App, Body, Box, Camera, Component, Sphere


def test_whole_values_are_assigned_and_single_elements_raise(app):
    entity = app.scene.spawn(position=(1, 2, 3))
    before = entity.position
    entity.position += (1, 0, 0)
    entity.scale *= 2
    assert (entity.position.tolist(), entity.scale.tolist(), before.x) == ([2, 2, 3], [2, 2, 2], 1)
    for value in entity.position, entity.rotation, entity.scale, entity.world_position, entity.world_matrix:
        with pytest.raises(ValueError, match="read-only"):
            value[0] = 5
        with pytest.raises(ValueError, match="read-only"):
            value[:2] += 1
    with pytest.raises(AttributeError):
        entity.position.x = 5


@pytest.mark.parametrize("name", ["position", "scale", "rotation", "world_position", "yaw"])
@pytest.mark.parametrize("value", [np.nan, (1, 2), (0, np.nan, 0), (0, 0, 0, 0), "abc", (np.inf, 0, 0, 1)])
def test_a_bad_pose_is_refused_and_changes_nothing(app, name, value):
    entity = app.scene.spawn()
    with pytest.raises(ValueError, match="must be"):
        setattr(entity, name, value)
    assert entity.world_matrix == approx(np.eye(4))


def test_misspelt_names_raise(app):
    with pytest.raises(TypeError):
        app.scene.spawn(positon=(0, 0, 0))
    with pytest.raises(AttributeError):
        app.scene.spawn().positon = (0, 0, 0)
    with pytest.raises(TypeError):
        App(headles=True)


def test_angles_are_yaw_then_pitch_then_roll(app):
    for angles in np.random.default_rng(0).uniform(-89, 89, (20, 3)):
        first, second = app.scene.spawn(), app.scene.spawn()
        first.yaw, first.pitch, first.roll = angles
        assert first.world_matrix[:3, :3] == approx(Rotation.from_euler("YXZ", angles, degrees=True).as_matrix())
        second.rotation = first.rotation
        assert (second.yaw, second.pitch, second.roll) == approx(angles)


def test_pitch_can_be_added_to_past_the_vertical(app):
    entity = app.scene.spawn()
    for _ in range(18):
        entity.pitch += 10
    assert entity.forward == approx((0, 0, 1))


def test_children_follow_in_the_world_and_in_the_picture(app):
    random, parent, expected = np.random.default_rng(1), None, np.eye(4)
    for _ in range(4):
        turn, position, scale = Rotation.random(rng=random), random.normal(size=3), random.uniform(0.5, 2, 3)
        parent = app.scene.spawn(parent=parent, position=position, rotation=turn.as_quat(), scale=scale)
        expected = expected @ np.block([[turn.as_matrix() * scale, position[:, None]], [np.eye(4)[3]]])
    app.tick(0)
    assert parent.world_matrix == approx(expected)
    assert app.scene.transforms.drawn[parent.slot] == approx(expected)
    parent.world_position, parent.world_rotation = (7, 8, 9), (0, 0, 0, 1)
    assert (*parent.world_position, *parent.forward) == approx((7, 8, 9, 0, 0, -1))


@pytest.mark.parametrize("target", [(3, 1, -2), (0, 5, 0), (0, -5, 0), (0, 0, 4), (np.int64(2), 0, 0)])
def test_look_at(app, target):
    app.camera.look_at(target)
    assert app.camera.forward == approx(target / np.linalg.norm(target))
    assert app.camera.right.y == approx(0)


def test_an_entity_cannot_be_its_own_ancestor(app):
    top = app.scene.spawn()
    with pytest.raises(ValueError, match="ancestor"):
        top.parent = app.scene.spawn(parent=app.scene.spawn(parent=top))


def test_destroying_takes_the_children_but_spares_the_camera(app):
    top = app.scene.spawn(position=(1, 2, 3))
    child = app.scene.spawn(Box(), parent=top)
    app.camera.parent = child
    top.destroy()
    top.destroy()
    assert list(app.scene) == [app.camera]
    assert app.camera.world_position == approx((1, 2, 3))
    app.scene.spawn()  # takes over a slot
    with pytest.raises(RuntimeError, match="destroyed"):
        child.position = (1, 1, 1)


def test_components_are_found_by_class(app):
    box = Box()
    entity = app.scene.spawn(box)
    assert entity[Box] is box and Box in entity and entity.get(Sphere) is None
    with pytest.raises(ValueError, match="already on"):
        app.scene.spawn(box)
    with pytest.raises(ValueError, match="only one"):
        entity.add(Box())
    with pytest.raises(TypeError, match="not a component"):
        entity.add(Body)
    entity.remove(Box)
    with pytest.raises(KeyError, match="has no Box"):
        entity[Box]


def test_a_failed_spawn_leaves_nothing_behind(app):
    class Refuses(Component):
        def attached(self):
            raise OSError

    box = Box()
    with pytest.raises(OSError):
        app.scene.spawn(box, Refuses(), Camera(), position=(0, 0, -2))
    assert len(app.scene) == 1 and not box.is_attached and not app.capture().rgb.any()


def test_entities_are_found_by_name_and_tag(app):
    stray = app.scene.spawn(name="head", tags="round")
    robot = app.scene.spawn(name="robot", tags=["enemy", "round"])
    head = app.scene.spawn(name="head", parent=app.scene.spawn(parent=robot))
    assert (app.scene.find("head"), robot.find("head"), robot.find("robot")) == (stray, head, None)
    assert stray.tags == {"round"} and app.scene.tagged("round") == [stray, robot]
    head.tags |= {"enemy"}
    stray.destroy()
    assert app.scene.find("head") is head and app.scene.tagged("enemy") == [robot, head]
    with pytest.raises(TypeError, match="strings"):
        app.scene.spawn(tags=[1])
