import gzip
import io
import json
import shutil
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from helpers import random_cloud
from PIL import Image

from splat_plugin import ScanError, load, save

PLY_START = b"ply\nformat binary_little_endian 1.0\n"
XYZ = b"property float x\nproperty float y\nproperty float z\n"


def spz(version, count, body=b""):
    return gzip.compress(struct.pack("<4sIIBBBB", b"NGSP", version, count, 3, 12, 0, 0) + body, mtime=0)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", None, "No such file"),
        ("a.ply", b"", "empty"),
        ("a.splat", b"version https://git-lfs.github.com/spec/v1\n".ljust(128), "Git LFS"),
        ("a.sog", b"\n<!DOCTYPE html><title>404</title>", "web page"),
        ("a.ply", b"\x89PNG", "none of the formats"),
        ("a.ply", PLY_START + b"element vertex 3", "header has no end"),
        ("a.ply", PLY_START + b"element vertex 999999999999\n" + XYZ + b"end_header\n", "cut short"),
        ("a.ply", PLY_START + b"element vertex 0\n" + XYZ + b"element face 1\nend_header\n", "mesh"),
        ("a.ply", PLY_START + b"element vertex 0\n" + XYZ + b"property float rot_0\nend_header\n", "lacks .*scale_0"),
        ("a.ply", PLY_START + b"element vertex 0\nproperty uint packed_position\nend_header\n", "lacks .*chunk"),
        ("a.spz", spz(9, 1), "version 9"),
        ("a.spz", spz(3, 2_000_000_000), "the limit is 1,000,000,000"),
        ("a.spz", spz(3, 900_000_000), "cannot hold"),
        ("a.spz", spz(3, 1000), "cut short"),
        ("a.spz", spz(3, 1, bytes(1 << 24)), "more than its header says"),
        ("a.ply.gz", gzip.compress(PLY_START), "unpack it first"),
        ("a.ksplat", b"\0\2".ljust(4096, b"\0"), "version 0.2"),
        ("a.glb", b"glTF\1".ljust(40, b"\0"), "version 1"),
        ("a.gltf", b'{"asset": {"version": "2.0"}}', "model with no splats"),
        ("a.rad", b'RAD0\16\0\0\0{"version": 2}', "version 2"),
        ("a.radc", b"RADC".ljust(40), "one chunk"),
        ("lod-meta.json", b'{"version": 2, "lodLevels": 1}', "version 2"),
        ("a.ply", PLY_START + b"\x1b[2J\n", "not PLY"),
        ("a.splat", np.ones(9, "<f4").tobytes(), "cut short"),
        ("a.splat", bytes(64), "none of the formats"),
        ("a.splat", b"<h1>403 Forbidden</h1>".ljust(32), "none of the formats"),
        ("a.sog", b"PK\3\4 and no more", "ZIP"),
        ("meta.json", b'{"version": 9, "means": {}}', "version 9"),
        ("meta.json", b'{"version": 2, "me', "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ScanError, match=rf"\A.*{name}: .*{cause}.*\Z"):
        load(tmp_path / name)


def test_missing_parts_and_levels_are_named(axes, sog_folder):
    (sog_folder / "quats.webp").unlink()
    with pytest.raises(ScanError, match=r"quats\.webp.*No such file"):
        load(sog_folder)
    with pytest.raises(ScanError, match="no level 3, only 0 to 2"):
        load(axes / "streamed-v2", level=3)
    with pytest.raises(ScanError, match="no level 1"):
        load(axes / "source.ply", level=1)


SAMPLES = ["axes/source.ply", "axes/scene.compressed.ply", "axes/scene.splat", "axes/v2.sog", "axes/v3.spz"]
SAMPLES += ["axes/v4.spz", "axes/level2.ksplat", "axes/scene.glb", "yard/yard2k_shcodes-lod.rad"]


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_a_cloud_or_our_error(shared, name):
    random, original, refused = np.random.default_rng(0), (shared / "fixtures" / name).read_bytes(), 0
    for _ in range(80):
        data = bytearray(original[: random.choice([len(original), random.integers(1, len(original))])])
        reach = min(len(data), random.choice([50, 1500, 5200]))
        for at in random.integers(-reach, reach, 3):
            data[at] = random.choice([random.integers(256), random.integers(48, 58)])
        try:
            assert np.isfinite(load(data).bounds).all()
        except ScanError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "axes/scene.splat"])
def test_a_file_that_is_cut_off_anywhere_is_refused(shared, name):
    data = (shared / "fixtures" / name).read_bytes()
    for size in *np.geomspace(1, len(data) - 9, 30).astype(int), len(data) // 2:
        with pytest.raises(ScanError, match=r"^<bytes>: "):
            load(data[:size])


def places_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:3]) if isinstance(value, list) else ()
    return [path, *(place for key, child in children for place in places_in(child, (*path, key)))]


@pytest.mark.parametrize("index", ["sog-v1/meta.json", "streamed-v3/lod-meta.json", "meta.json", "a.gltf"])
def test_any_value_anywhere_in_a_manifest_gives_a_cloud_or_our_error(axes, tmp_path, index):
    path, random, refused = tmp_path / index, np.random.default_rng(0), 0
    if "/" in index:
        shutil.copytree((axes / index).parent, path.parent, copy_function=shutil.copyfile)
    else:
        save(random_cloud(20, degree=1), path)
    text = path.read_text()
    places, values = places_in(json.loads(text))[1:], [None, -1, 0, 1, 2.5, 1 << 40, 1e400, "", "x", [], {}, [[1]]]
    for _ in range(80):
        (*above, key), changed = places[random.integers(len(places))], json.loads(text)
        parent = changed
        for step in above:
            parent = parent[step]
        parent[key] = values[random.integers(len(values))]
        path.write_text(json.dumps(changed))
        try:
            assert np.isfinite(load(path).bounds).all()
        except ScanError:
            refused += 1
    assert refused > 5


def assert_refused_in_little_memory(source, cause):
    tracemalloc.start()
    try:
        with pytest.raises(ScanError, match=cause):
            load(source)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("count", "cause"), [(3000, "far larger"), (16_000_000, "cannot hold")])
def test_small_images_that_claim_a_great_size(sog_folder, count, cause):
    meta = json.loads((sog_folder / "meta.json").read_text())
    (sog_folder / "meta.json").write_text(json.dumps(meta | {"count": count}))
    Image.new("1", (4000, 4000)).save(sog_folder / "means_l.webp", "png")
    assert_refused_in_little_memory(sog_folder, cause)


def test_a_zip_entry_that_unpacks_beyond_its_need(sog_folder):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(sog_folder / "meta.json", "meta.json")
        archive.writestr("means_l.webp", bytes(50_000_000))
    assert_refused_in_little_memory(data.getvalue(), "larger than it can be")


def test_a_gltf_that_places_its_mesh_over_and_over(tmp_path):
    save(random_cloud(20_000), path := tmp_path / "a.gltf")
    document = json.loads(path.read_text()) | {"nodes": [{"mesh": 0}] * 9000, "scenes": [{"nodes": [*range(9000)]}]}
    path.write_text(json.dumps(document))
    assert_refused_in_little_memory(path, "cannot hold")


def test_many_small_parts_share_one_allowance(sog_folder):
    meta = json.loads((sog_folder / "meta.json").read_text()) | {"count": 1_000_000}
    del meta["shN"]
    for image in sog_folder.glob("*.webp"):
        Image.new("1", (1000, 1000)).save(image, "png")
    for unit in range(200):
        (sog_folder / f"{unit}.json").write_text(json.dumps(meta))
    tree = {"children": [{"lods": {"0": {"file": unit, "count": 1}}} for unit in range(200)]}
    index = {"lodLevels": 1, "filenames": [f"{unit}.json" for unit in range(200)], "tree": tree}
    (sog_folder / "lod-meta.json").write_text(json.dumps(index))
    with pytest.raises(ScanError, match="does not hold the 1 splats"):
        load(sog_folder)
    (sog_folder / "lod-meta.json").write_text(json.dumps(index).replace('"count": 1', '"count": 1000000'))
    with pytest.raises(ScanError, match="cannot hold"):
        load(sog_folder)
