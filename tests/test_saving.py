import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import add_floor, random_cloud
from PIL import Image
from pytest import approx

import engine
import splat_plugin
from engine import (
    App,
    Body,
    Box,
    Camera,
    Character,
    Component,
    Feed,
    FirstPerson,
    Material,
    Mesh,
    Model,
    SceneError,
    Script,
    Sphere,
    Texture,
    Trigger,
)
from splat_plugin import SplatCollider, SplatPlugin, Splats

VERSION_1 = Path(__file__).parent / "scenes" / "version-1.json"
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
TRIANGLE = [(-1, 0, 0), (1, 0, 0), (0, 1, 0)], [0, 1, 2]


@dataclass
class Holder(Script):
    value: object = None
    also_saved = ("score",)
    score = 0


@pytest.fixture
def app():
    with App([SplatPlugin("worker")], headless=True, size=(48, 36)) as app:
        app.scene.register(Holder)
        yield app


@pytest.fixture
def file(tmp_path):
    (tmp_path / "game").mkdir()
    return tmp_path / "game" / "scene.json"


def reload(app, file):
    """Also checks that what was loaded saves as the same file."""
    app.scene.save(file)
    text, old = file.read_bytes(), list(app.scene)
    app.scene.load(file)
    assert not any(entity.alive for entity in old)
    app.scene.save(file)
    assert file.read_bytes() == text
    return app.scene.find


def test_a_moved_folder_gives_the_same_picture(app, file, monkeypatch):
    monkeypatch.chdir(file.parent)
    Path("art").mkdir()
    splat_plugin.save(random_cloud(), "art/cloud.ply")
    Image.fromarray(PIXELS).save("art/é.png")
    spawn = app.scene.spawn
    scan = spawn(Splats("art/cloud.ply", up="+z"), position=(0, 0, -4), scale=(1, 2, 1))
    crate = spawn(Box(0.5, texture="art/é.png"), parent=scan, position=(1, 0, 1), rotation=(1, 2, 3, 4))
    spawn(Box(0.5, texture=crate[Box].texture.rotate(90)), position=(-1, 0, -2))
    spawn(Mesh(*TRIANGLE, "red", uvs=np.eye(3)[:, :2], texture=PIXELS, unlit=True), position=(0, 0, -3))
    spawn(Sphere(), position=(0, 0, -1))[Sphere].visible = False
    app.camera.yaw, app.camera[Camera].fov_y = 5, 70
    before = app.capture().rgb
    app.scene.save("scene.json")
    assert '{"path": "art/cloud.ply"}' in file.read_text("utf-8")
    monkeypatch.chdir(file.parent.parent)
    app.scene.load(file.parent.rename("moved") / file.name)
    assert len(app.scene) == 6 and before.any() and np.array_equal(app.capture().rgb, before)


def test_a_loaded_scene_plays_on(app, file):
    add_floor(app)
    player = app.scene.spawn(FirstPerson(speed=4), Character(height=1.2), name="player", position=(5, 0, 5))
    ball = app.scene.spawn(Sphere(0.1), Body(2, velocity=(1, 0, 0)), name="ball", position=(0, 9, 0))
    door = app.scene.spawn(Box(), Body(kinematic=True), Trigger(size=2), name="door", tags="wood", position=(9, 1, 0))
    door.animate(yaw=540, seconds=1)
    ball[Body].spin, player.yaw, app.camera.pitch = (0, 90, 0), 90, -20
    app.step(0.5)
    motion, forward = (*ball[Body].velocity, *ball[Body].spin), app.camera.forward
    app.scene.save(file)
    app.scene.load(file)
    player, ball, door = map(app.scene.find, ["player", "ball", "door"])
    assert (*ball[Body].velocity, *ball[Body].spin) == approx(motion) and door.yaw == approx(270)
    assert door.tags == {"wood"} and door[Trigger].size.tolist() == [2, 2, 2] and player[Character].height == 1.2
    assert app.camera.parent is player and app.camera.forward == approx(forward) and app.input.mouse_captured
    app.input.press("w")
    app.step(0.5)
    assert player.position == approx((3, 0, 5), abs=0.05) and ball.position.x == approx(1, abs=0.01)


def test_a_player_keeps_its_eye_while_another_camera_is_shown(app, file):
    app.scene.spawn(FirstPerson(), name="player")
    app.camera = app.scene.spawn(Camera(), name="spy", position=(1, 2, 3))
    find = reload(app, file)
    assert app.camera is find("spy") and find("camera").parent is find("player") and not find("player").placed


@pytest.mark.parametrize(
    "value",
    [None, "a\ud800\n字", -np.inf, (1, [2.5, (True,)]), {"a": {1, 2}, (1, 2): frozenset()}, {"path": "not one"}],
    ids=ascii,
)
def test_values_come_back_as_they_were(app, file, value):
    app.scene.spawn(Holder(value), name="holder")[Holder].score = 7
    holder = reload(app, file)("holder")[Holder]
    assert repr(holder.value) == repr(value) and holder.score == 7


def test_references_arrays_and_shared_objects_survive(app, file):
    first, second, gone = (app.scene.spawn(name=name) for name in ["first", "second", "gone"])
    material = Material(normal=Texture(Image.fromarray(PIXELS), wrap=("clamp", "mirror")), cutoff=0.2)
    first.add(Holder((second, gone, second.position, np.float32([[np.inf, 0.1]]))), Box(material=material))
    second.add(Holder(first), Box(material=material))
    first.parent = second
    gone.destroy()
    find = reload(app, file)
    other, gone, position, array = find("first")[Holder].value
    assert other is find("second") is find("first").parent and other[Holder].value is find("first") and not gone.alive
    assert position.x == 0 and array.dtype == np.float32 and np.array_equal(array, np.float32([[np.inf, 0.1]]))
    material = other[Box].material
    assert material is find("first")[Box].material and material.normal.wrap == ("clamp", "mirror")
    assert np.array_equal(material.normal.image, PIXELS)


ARGUMENTS = {
    **{name: {"color": (1, 0, 0, 1)} for name in ["Ambient", "Fog", "Sun"]},
    "Button": {"text": "Go", "width": 90},
    "Crosshair": {"size": 9},
    "Cylinder": {"height": 3, "roughness": 0.5},
    "Fly": {"speed": 7},
    "Icon": {"picture": PIXELS, "anchor": (0.2, 0.3)},
    "Label": {"text": "Vase", "above": 0.4},
    "Mirror": {},
    "Orbit": {"target": (1, 2, 3), "distance": 5},
    "PointLight": {"range": 3, "shadows": False},
    "Sky": {},
    "SpotLight": {"angle": 20},
    "Text": {"text": "Hello", "align": "right"},
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_engines_components_need_no_registering(app, file, name):
    kind = getattr(engine, name)
    app.scene.spawn(kind(**ARGUMENTS[name]), name="it")
    loaded = reload(app, file)("it")[kind]
    assert all(np.array_equal(getattr(loaded, field), value) for field, value in ARGUMENTS[name].items())


def test_a_lit_scene_with_a_monitor_and_a_sky_looks_the_same(app, file):
    Image.fromarray(PIXELS).save(sky := file.parent / "sky.png")
    monitor = app.scene.spawn(Box(unlit=True), position=(-0.6, 0, -2))
    spy = app.scene.spawn(Camera(), engine.SpotLight("red"), name="spy", position=(1, 0, 0))
    monitor[Box].texture = Feed(spy, (16, 16))
    app.scene.spawn(Sphere(), engine.Sky(picture=sky), engine.Fog(), position=(1, 0, -2))
    app.scene.spawn(engine.Mirror(), position=(0, 1, -3))
    before = app.capture().rgb
    find = reload(app, file)
    assert np.array_equal(app.capture().rgb, before) and '"sky.png"' in file.read_text()
    find("spy").destroy()
    with pytest.raises(SceneError, match="Feed: it could not be loaded without <Entity 'spy'>"):
        app.scene.save(file)


def test_a_hat_stays_on_its_bone_and_nodes_are_not_doubled(app, file, shared):
    fox = app.scene.spawn(Model(shared / "meshes" / "Fox.glb", "Walk", speed=2), name="fox")
    hat = app.scene.spawn(Box(), name="hat", parent=fox.find("b_Head_05"), position=(1, 2, 3))
    fox.add(Holder(fox.find("b_Tail01_012")))
    fox.find("b_Hip_01").add(Trigger(3))
    count, place = len(app.scene), hat.world_position
    find = reload(app, file)
    assert len(app.scene) == count and find("hat").world_position == approx(place)
    assert find("hat").parent is find("b_Head_05") and find("fox")[Holder].value is find("b_Tail01_012")
    assert find("b_Hip_01")[Trigger].radius == 3 and find("fox")[Model].speed == 2
    file.write_text(file.read_text().replace("b_Head_05", "skull"))
    with pytest.raises(SceneError, match="no component has made the part 'skull'"):
        app.scene.load(file)


def test_urls_stay_and_a_colliders_wires_are_made_again(app, file, server):
    splat_plugin.save(random_cloud(), file.parent.parent / "a.ply")
    collider = SplatCollider(mesh=Mesh(*TRIANGLE), guard_edges=False)
    collider.visible = True
    app.scene.spawn(Splats(f"{server.url}/a.ply", background=True), collider, name="scan")
    app.step()
    scan = reload(app, file)("scan")
    app.step()
    assert scan[Splats].source == f"{server.url}/a.ply" and len(scan[Splats].cloud) == 400
    assert len(scan.children) == 1 and not scan[SplatCollider].guard_edges


def test_a_component_can_say_how_it_is_saved(app, file):
    @app.scene.register
    class Dice(Component):
        def __init__(self, seed):
            self.number = np.random.default_rng(seed).integers(1000)

        def to_saved(self):
            return {"number": self.number}

        @classmethod
        def from_saved(cls, values):
            dice = cls(0)
            dice.number = values["number"]
            return dice

    number = app.scene.spawn(Dice(5), name="dice")[Dice].number
    assert reload(app, file)("dice")[Dice].number == number


class Stranger(Script):
    def __init__(self, secret=1):
        pass


def under_unsaved(app):
    (parent := app.scene.spawn()).saved = False
    return Holder(parent)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda app: Stranger(), r"scene.register\(Stranger\)"),
        (lambda app: app.scene.register(Stranger)(), "does not keep 'secret'"),
        (lambda app: type("Box", (Box,), {})(), "name is taken"),
        (lambda app: Splats(random_cloud()), "in no file"),
        (lambda app: Holder([print]), "value: it is code"),
        (lambda app: Holder(app.camera[Camera]), "keep that entity"),
        (under_unsaved, "which is not saved"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(app, file, make, cause):
    file.write_text("old")
    app.scene.spawn(make(app), name="culprit")
    with pytest.raises(SceneError, match=rf"scene.json: <Entity 'culprit'>: .*{cause}"):
        app.scene.save(file)
    assert file.read_text() == "old" and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens(app, file, encoding):
    shutil.copytree(VERSION_1.parent, file.parent, dirs_exist_ok=True)
    file.write_text(VERSION_1.read_text("utf-8"), encoding, newline="\r\n")
    app.scene.load(file)
    app.step(0.1)
    find = app.scene.find
    assert app.camera.parent is find("player") and app.camera.pitch == -10 and find("player")[Character].grounded
    assert find("ball").position.x == approx(0.2) and find("ball")[Body].spin == approx((0, 90, 0), abs=5)
    assert app.scene.tagged("wood") == [find("tür")] and find("tür")[Holder].value["opens for"] == [find("player")]
    assert find("sign")[Mesh].texture.size == find("tür")[Box].material.normal.image.size == (4, 4)
    assert len(find("scan")[Splats].cloud) == 8 and find("scan")[SplatCollider].crop[1, 1] == np.inf


def with_last(**record):
    return lambda scene: scene["entities"].append({"id": 99, "name": "last", **record})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda scene: scene.update(version=2, novelty=1), "version 2.*update"),
        (lambda scene: scene.pop("format"), "not a scene"),
        (lambda scene: scene.update(camera=2), "its camera: .* has no Camera"),
        (lambda scene: scene.update(objects=[{"Material": {"normal": {"object": 0}}}] * 3), "stands for no value"),
        (with_last(id=1), "used twice"),
        (with_last(positon=[0, 0, 0]), "'positon'"),
        (with_last(tags="abc"), "tags must be"),
        (with_last(position=[0, 0]), "'last'.*position must be"),
        (with_last(parent=99), "own ancestor"),
        (with_last(parent=98), "no entity with the id 98"),
        *((with_last(components={name: {}}), f"{name} is not registered") for name in ["App", "os", "__class__"]),
        (with_last(components={"Material": {}}), "not a component"),
        (with_last(components={"Box": {"__class__": 1}}), "Box: it has no '__class__'"),
        (with_last(components={"Box": {"size": -1}}), "'last'.*Box: size must be"),
        (with_last(components={"Box": {"texture": {"picture": "none.png"}}}), "texture: .*none.png"),
        (with_last(components={"Splats": {"source": {"path": "none.ply"}, "background": True}}), "none.ply"),
        (with_last(components={"Holder": {"value": {"entity": 98}}}), "value: there is no entity"),
        (None, "cut short"),
    ],
)
def test_a_bad_file_names_its_fault_and_changes_nothing(app, file, spoil, cause):
    shutil.copytree(VERSION_1.parent, file.parent, dirs_exist_ok=True)
    scene = json.loads(VERSION_1.read_bytes())
    spoil and spoil(scene)
    file.write_text(json.dumps(scene)[: None if spoil else 300])
    app.camera.parent, app.camera.yaw = app.scene.spawn(Box(), position=(1, 2, 3)), 270

    def state():
        return list(app.scene), app.camera, app.camera.world_matrix.tolist(), app.input.mouse_captured

    before = state()
    with pytest.raises(SceneError, match=f"scene.json: .*{cause}"):
        app.scene.load(file)
    app.step()
    assert state() == before


def test_a_handler_can_load_and_unsaved_entities_stay(app, file):
    app.scene.spawn(Sphere(), Body(), name="ball")
    gate = app.scene.spawn(Trigger())
    (manager := app.scene.spawn(Stranger())).saved = False
    app.scene.save(file)
    gate[Trigger].on_enter(lambda: app.scene.load(file))
    app.step(0.1)
    assert manager.alive and not gate.alive and len(app.scene) == 4 and app.scene.find("ball").position.y < 0


def test_the_loops_that_were_playing_play_again_and_nothing_else(app, file):
    def spawn(name, **options):
        return app.scene.spawn(engine.Sound(np.zeros(48), **options), name=name)[engine.Sound]

    spawn("radio", loop=True, autoplay=False).play()
    spawn("alarm", loop=True).stop()
    spawn("bang", autoplay=True)
    app.step()
    reload(app, file)
    assert [sound.entity.name for sound in app.audio.sounds] == ["radio"]
