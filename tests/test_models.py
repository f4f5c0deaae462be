import gc
import json
import random
import weakref

import numpy as np
import pytest
from helpers import add_floor, look
from models import QUAD, ModelFile
from PIL import Image
from pytest import approx
from scipy.spatial.transform import Rotation, Slerp

from engine import Body, Hinge, Model, Trigger, pose_matrix
from engine.model.blueprint import KEPT


@pytest.fixture
def file(tmp_path):
    return ModelFile(tmp_path / "project" / "models" / "a b.gltf")


@pytest.fixture
def fox(shared):
    return shared / "meshes" / "Fox.glb"


def only_part(app, file):
    (part,) = app.scene.spawn(file.model())[Model].parts
    return part


def test_nodes_become_entities_and_go_with_the_component(app, file):
    matrix = pose_matrix((1, 2, 3), (1, 2, 3, 4), (2, -3, 4))
    file["nodes"].append({"name": "arm", "children": [0], "matrix": matrix.T.ravel().tolist()})
    file["meshes"][0]["primitives"] += [file.primitive | {"mode": 6}, file.primitive | {"mode": 1}]
    entity = app.scene.spawn(model := file.model(), position=(5, 0, 0))
    square = entity.find("square")
    assert square.parent.name == "arm" and not square.saved
    assert square.world_matrix == approx(entity.world_matrix @ matrix)
    corners = np.array(QUAD) @ matrix[:3, :3].T + matrix[:3, 3]
    assert np.array(model.bounds) == approx(np.array([corners.min(axis=0), corners.max(axis=0)]), abs=1e-5)
    assert [part.owner for part in model.parts] == [entity, entity]
    model.visible = False
    assert not any(part.visible for part in model.parts)
    entity.remove(Model)
    assert list(app.scene) == [app.camera, entity]
    entity.add(model)
    assert [part.visible for part in model.parts] == [False, False]


@pytest.mark.parametrize(("mode", "order"), [(4, [0, 1, 2, 2, 1, 3]), (5, [0, 1, 2, 3]), (6, [0, 1, 3, 2])])
def test_lists_strips_and_fans_are_shaded_flat(app, file, mode, order):
    file.primitive |= {"mode": mode, "indices": file.add(order, "uint8")}
    assert only_part(app, file).geometry.normals.tolist() == [[0, 0, 1]] * 6


def test_quantised_coloured_and_morphed_vertices(app, file):
    file["extensionsRequired"] = ["KHR_mesh_quantization"]
    file.attributes["POSITION"] = file.add(np.multiply(QUAD, 32767), "int16", normalized=True)
    file.attributes["NORMAL"] = file.add([(0, 0, 127)] * 4, "int8", normalized=True)
    file.attributes["COLOR_0"] = file.add([(255, 51, 0)] * 4, "uint8", normalized=True)
    file.primitive["targets"], file["meshes"][0]["weights"] = [{"POSITION": file.add([(0, 0, 4)] * 4)}], [0.5]
    geometry = only_part(app, file).geometry
    assert geometry.vertices == approx(np.add(QUAD, (0, 0, 2))) and geometry.colors[0] == approx((1, 0.2, 0, 1))


@pytest.mark.parametrize(("mode", "alpha"), [("OPAQUE", 1), ("MASK", 0.25), ("BLEND", 0.25)])
def test_a_material(app, file, mode, alpha):
    use = file.add_texture(Image.new("RGB", (2, 2), "red"), "WEBP")
    file["textures"][0] = {"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}}
    file["samplers"] = [{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]
    use["extensions"] = {"KHR_texture_transform": {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.25]}}
    base = {"baseColorFactor": [0.214, 0, 1, 0.25], "baseColorTexture": use, "roughnessFactor": 0.3}
    extensions = {"KHR_materials_unlit": {}, "KHR_materials_emissive_strength": {"emissiveStrength": 3}}
    file.material |= {"pbrMetallicRoughness": base, "alphaMode": mode, "emissiveFactor": [0.214, 0, 0]}
    file.material["extensions"] = extensions
    part = only_part(app, file)
    assert (*part.color, *part.emissive) == approx((0.5, 0, 1, alpha, 0.5, 0, 0, 1), abs=1e-3)
    assert (part.metallic, part.roughness, part.unlit, part.material.emissive_strength) == (1, 0.3, True, 3)
    assert (part.texture.wrap, part.texture.smooth, part.material.two_sided) == (("clamp", "mirror"), False, False)
    assert np.array(part.texture.matrix) @ (1, 1, 1) == approx((0.25, 0.5))
    assert part.texture.image.getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("uri", ["../textures/é%20b.png", "../textures/é b.png", "..\\textures\\%C3%A9 b.png"])
def test_a_picture_beside_the_folder_is_read_and_read_again_when_it_changes(app, file, uri):
    picture = file.path.parents[1] / "textures" / "é b.png"
    picture.parent.mkdir(parents=True)
    file["images"], file["textures"] = [{"uri": uri}], [{"source": 0}]
    file.material["pbrMetallicRoughness"] = {"baseColorTexture": {"index": 0}}
    Image.new("RGB", (1, 1)).save(picture)
    assert only_part(app, file).texture.image.size == (1, 1)
    Image.new("RGB", (40, 40)).save(picture)
    assert app.scene.spawn(Model(file.path))[Model].parts[0].texture.image.size == (40, 40)


def test_side_files_are_confined(file, tmp_path):
    file.material["normalTexture"] = file.add_texture(Image.new("RGB", (1, 1)))
    file.model()
    Image.new("RGB", (1, 1)).save(tmp_path / "private.png")
    file.path.with_name("link.png").symlink_to(tmp_path / "private.png")
    outside = dict.fromkeys(["../../private.png", str(tmp_path / "private.png"), "C:/a.png"], "not a relative path")
    for uri, cause in (outside | {"link.png": "is a link", "no.png": "missing", "a b.gltf": "not a PNG"}).items():
        file["images"][0]["uri"] = uri
        with pytest.raises(ValueError, match=cause):
            file.model()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.update(extensionsRequired=["KHR_draco_mesh_compression"]), "KHR_draco_mesh_compression"),
        (lambda file: file.update(scenes=[{"nodes": [0, 0]}]), "tree"),
        (lambda file: file.primitive.update(indices=file.add([0, 1, 9], "uint8")), "vertex outside"),
        (lambda file: file.primitive.update(mode=0), "no triangles"),
        (lambda file: file.attributes.update(POSITION=file.add(np.full((4, 3), np.nan))), "not finite"),
        (lambda file: file["accessors"][0].update(count=10**10), "limit"),
        (lambda file: file["buffers"][0].update(uri="../a.bin"), "not a relative path"),
        (lambda file: file["nodes"].extend({"children": [at]} for at in range(200)), "deep"),
        (lambda file: file.add_clip("a", ("scale", "STEP", [1, 0], QUAD[:2])), "out of order"),
        (lambda file: file.pop("meshes"), "'meshes' is missing"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(file, damage, cause):
    damage(file)
    with pytest.raises(ValueError, match=rf"a b\.gltf.*{cause}"):
        file.model()


def test_any_damage_gives_a_value_error_or_a_model_that_plays(app, file):
    file.add_clip("a", ("rotation", "LINEAR", [0, 1], np.eye(4)[:2]), ("scale", "CUBICSPLINE", [0], QUAD[:3]))
    file.material["normalTexture"] = file.add_texture(Image.new("RGB", (1, 1)))
    file.attributes |= {"JOINTS_0": file.add(np.zeros((4, 4)), "uint8"), "WEIGHTS_0": file.add(np.eye(4))}
    file["skins"] = [{"joints": [0], "inverseBindMatrices": file.add([np.eye(4)])}]
    file.node |= {"skin": 0, "translation": [0, 1, 0]}
    whole, dice, refused = json.dumps(file), random.Random(0), 0
    for _ in range(400):
        file.update(json.loads(whole))
        holder, key = file, dice.choice(list(file))
        while isinstance(inner := holder[key], dict | list) and inner and dice.random() < 0.93:
            holder, key = inner, dice.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        holder[key] = dice.choice([None, -1, 0, 1, 3, 10**12, 0.5, "VEC2", [], {}, [1], float("nan")])
        try:
            model = file.model()
        except ValueError as error:
            refused += 1
            assert "a b.gltf" in str(error)
            continue
        entity = app.scene.spawn(model)
        for name in model.animations:
            model.play(name)
        app.step()
        assert np.isfinite([*model.bounds[0], *entity.children[0].world_position]).all()
        entity.destroy()
    assert 100 < refused < 400


def test_copies_share_what_was_read_and_the_cache_lets_go(app, fox, tmp_path):
    entities = [app.scene.spawn(Model(fox)) for _ in range(2)]
    first, second = (entity[Model].parts[0] for entity in entities)
    assert all(getattr(first, name) is getattr(second, name) for name in ("geometry", "texture", "material"))
    assert first.skin.inverse_binds is second.skin.inverse_binds and first.skin.joints[0] is not second.skin.joints[0]
    geometry = weakref.ref(only_part(app, ModelFile(tmp_path / "first.gltf")).geometry)
    app.scene.find("square").parent.destroy()
    for number in range(KEPT):
        assert geometry()
        ModelFile(tmp_path / f"{number}.gltf").model()
    gc.collect()
    assert geometry() is None and app.scene.spawn(Model(fox))[Model].parts[0].geometry is first.geometry


def test_each_interpolation(app, file):
    turns = Rotation.from_rotvec([(0, 0, 0), (0, 2.8, 0), (1, 1, -1)])
    file.add_clip(
        "all",
        ("rotation", "LINEAR", [0, 0.5, 2], turns.as_quat() * [[1], [-1], [1]]),
        ("scale", "STEP", [0.26, 1.01], [(2, 2, 2), (3, 3, 3)]),
        ("translation", "CUBICSPLINE", [0, 2], [(9, 9, 9), (0, 0, 0), (0, 1, 0), (12, 1, 0), (8, 2, 0), (9, 9, 9)]),
    )
    square = app.scene.spawn(file.model("all", loop=False)).find("square")
    for time in np.arange(1, 21) / 10:
        app.step(0.1)
        assert (Slerp([0, 0.5, 2], turns)(time).inv() * Rotation.from_quat(square.rotation.copy())).magnitude() < 1e-5
        assert (*square.position, square.scale.x) == approx((time**3, time, 0, 2 if time < 1.01 else 3), abs=1e-5)


@pytest.fixture
def walker(app, file):
    file.add_clip("east", ("translation", "LINEAR", [0, 1], [(0, 0, 0), (1, 0, 0)]))
    file.add_clip("high", ("translation", "STEP", [0, 1], [(0, 4, 0)] * 2))
    file.add_clip("big", ("scale", "STEP", [0], [(3, 3, 3)]))
    entity = app.scene.spawn(file.model())
    return entity[Model], entity.find("square")


def test_looping_speed_and_stopping(app, walker):
    model, square = walker
    assert model.animations == {"east": 1, "high": 1, "big": 0} and model.animation is None
    for _ in range(5):
        model.play("east", speed=2.5)
        app.step(0.1)
    assert model.animation == "east" and square.position.x == approx(0.25)
    model.stop()
    app.step(0.5)
    assert square.position.x == approx(0.25) and not app.scripts._running["update"]
    model.play("east", speed=-1, loop=False)
    app.step(0.25)
    assert square.position.x == approx(0.75)
    with pytest.raises(ValueError, match=r"'west'.*'east'"):
        model.play("west")


def test_a_fade_blends_moving_clips_and_can_be_interrupted(app, walker):
    model, square = walker
    model.play("east")
    model.play("high", fade=1)
    app.step(0.5)
    assert square.position == approx((0.25, 2, 0))
    model.play("big", fade=1)
    assert square.position == approx((0.25, 2, 0))
    app.step(0.5)
    assert (*square.position, square.scale.x) == approx((0.125, 1, 0, 2))
    app.step(0.5)
    assert (*square.position, square.scale.x) == approx((0, 0, 0, 3))


def test_the_end_of_a_clip_is_told_and_awaited(app, walker):
    (model, square), heard = walker, []
    model.on_end(lambda name: heard.append(name))

    async def act():
        await model.play("east", loop=False)
        heard.append((app.time, square.position.x))
        await model.play("high", loop=False)
        heard.append("never")

    task = app.start(act())
    app.step(1.5)
    model.entity.destroy()
    app.step(1)
    assert heard == [approx((1, 1)), "east"] and task.cancelled


def test_a_destroyed_node_is_animated_no_more(app, walker):
    model, square = walker
    model.play("east")
    square.destroy()
    heir = app.scene.spawn()
    app.step(0.5)
    assert heir.slot == square.slot and heir.position == approx((0, 0, 0))


def test_animation_moves_triggers_but_leaves_physics_asleep(app, fox, monkeypatch):
    add_floor(app)
    entity = app.scene.spawn(Model(fox, "Run"), Body(kinematic=True), scale=0.01)
    app.step(0.5)
    solid, head, steps = entity[Body].solid, entity.find("b_Head_05"), []
    monkeypatch.setattr(app.physics.bullet, "stepSimulation", lambda: steps.append(1))
    before = head.world_position
    app.step(0.3)
    assert not steps and entity[Body].solid is solid and np.linalg.norm(head.world_position - before) > 0.01
    app.scene.transforms.resolve(0)
    assert app.scene.transforms.drawn[head.slot] == approx(head.world_matrix)
    head.add(Trigger(radius=5))
    app.step()
    assert head[Trigger].inside == (entity,)


def test_a_body_takes_its_triangles_or_its_hull(app, fox):
    add_floor(app)
    statue = app.scene.spawn(Model(fox), Body(mass=0), scale=0.01)
    assert app.physics.raycast((0, 2, 0), (0, -1, 0)).entity is statue
    assert app.physics.raycast((-1, 0.1, -0.08), (1, 0, 0)) is None  # between its legs
    toys = [app.scene.spawn(Model(fox), Body(), position=(0, 0.2, z), scale=0.01) for z in (3, 6)]
    assert app.physics.raycast((-1, 0.3, 2.92), (1, 0, 0)).entity is toys[0]
    assert toys[0][Body].solid.form is toys[1][Body].solid.form
    app.step(3)
    assert toys[0].position.y == approx(0, abs=0.02)


def test_a_saved_model_plays_on(app, fox, tmp_path):
    app.scene.spawn(Model(fox, "Walk", speed=2), name="fox")
    count = len(app.scene)
    app.scene.save(tmp_path / "scene.json")
    app.scene.load(tmp_path / "scene.json")
    model = app.scene.find("fox")[Model]
    assert (model.path, model.animation, model.speed, len(app.scene)) == (fox, "Walk", 2, count)


def reload(app, path):
    app.scene.save(path)
    app.scene.load(path)


def test_a_loaded_model_is_as_far_into_its_clip_and_holds_its_last_pose(app, walker, tmp_path):
    walker[0].play("east", loop=False)
    for seconds, reached in (0.25, 0.25), (0.25, 0.5), (1, 1), (1, 1):
        app.step(seconds)
        reload(app, tmp_path / "scene.json")
        assert app.scene.find("square").position.x == approx(reached)


def test_a_node_on_a_hinge_is_loaded_half_open(app, file, tmp_path):
    hinge = Hinge(anchor=(-1, 0, 0), target=40)
    app.scene.spawn(file.model()).find("square").add(Body(), hinge)
    app.step(2)
    reload(app, tmp_path / "scene.json")
    app.step(0.5)
    door = app.scene.find("square")
    assert (door.yaw, door[Hinge].angle) == approx((40, 40), abs=0.5)


def test_a_node_that_was_taken_away_leaves_a_file_that_loads(app, file, tmp_path):
    node = app.scene.spawn(file.model()).find("square")
    node.parent = app.scene.spawn(name="hand")
    node.add(Body())
    reload(app, tmp_path / "scene.json")
    assert not app.scene.find("hand").children


def test_a_file_with_a_lamp_is_read(app, file):
    file["extensionsRequired"] = file["extensionsUsed"] = ["KHR_lights_punctual"]
    assert len(only_part(app, file).geometry.triangles) == 2


def test_a_destroyed_limb_shrinks_away_and_follows_no_later_entity(app, fox):
    animal = app.scene.spawn(Model(fox), scale=0.01)
    look(app, (1.5, 0.4, 0), (0, 0.4, 0))
    whole = app.capture().depth < np.inf
    for name in "b_Tail03_014", "b_Tail01_012":
        animal.find(name).destroy()
    docked = app.capture().depth < np.inf
    for _ in range(9):
        app.scene.spawn(position=(0, 1, 0))
    assert np.array_equal(app.capture().depth < np.inf, docked) and 0.6 < docked.sum() / whole.sum() < 0.97
    animal.remove(Model)
    assert not animal.children
