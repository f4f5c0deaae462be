import json
import shutil

import numpy as np
import pytest
from helpers import altered, columns, ply_columns, random_cloud, write_ply
from pytest import approx

from splat_plugin import ScanError, SplatCloud, load

FIXTURES = [
    ("scene.splat", 0, "scene.splat"),
    ("v2.sog", 0, "v2.sog"),
    ("sog-v2", 0, "sog-v2"),
    ("sog-v2/meta.json", 0, "sog-v2"),
    *(("streamed-v2/lod-meta.json", level, f"streamed-v2.lod{level}") for level in range(3)),
]


def assert_same(cloud, expected, degrees=0.4):
    assert np.abs(np.sum(cloud.rotations * expected.rotations, axis=1)).min() > np.cos(np.radians(degrees / 2))
    for name in "centers", "scales", "opacities", "sh":
        np.testing.assert_allclose(getattr(cloud, name), getattr(expected, name), rtol=1e-5, atol=1e-5)


@pytest.fixture
def axes(shared):
    return shared / "fixtures" / "axes"


@pytest.fixture
def sog_folder(axes, tmp_path):
    return shutil.copytree(axes / "sog-v2", tmp_path / "scan", copy_function=shutil.copyfile)


@pytest.mark.parametrize(("name", "level", "expected"), FIXTURES)
def test_files_from_the_real_writers(axes, name, level, expected):
    done = []
    cloud = load(axes / name, level, done.append)
    # splat-transform reads a .splat's rotation bytes about 127.5, and the format's author about 128.
    assert_same(cloud, load(axes / f"{expected}.expected.ply"), degrees=1 if name.endswith(".splat") else 0.4)
    assert cloud.up == "-y" and done == sorted(done)


@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize("encoding", ["binary_little_endian", "binary_big_endian", "ascii"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ply_in_any_encoding_and_column_order(tmp_path, degree, encoding, newline):
    cloud = random_cloud(50, degree=degree)
    table = dict(sorted(ply_columns(cloud).items())) | {"label": np.arange(50, dtype=np.uint8)}
    table["opacity"] = table["opacity"].astype(float)
    path = write_ply(tmp_path / "é SCAN.bin", table, encoding, newline, ["comment end_header \xe9", "obj_info x"])
    assert_same(load(path), cloud)


@pytest.mark.parametrize(
    ("encoding", "body"), [("binary_little_endian", b"\0\0\0\0\2ab\1c"), ("ascii", b"0.0\n2 97 98\n1 99\n")]
)
def test_ply_with_other_elements_first(tmp_path, encoding, body):
    header = ["element camera 1", "property float focal", "element face 2", "property list uchar uchar corners"]
    cloud = random_cloud(9)
    assert_same(load(write_ply(tmp_path / "a.ply", ply_columns(cloud), encoding, header=header, body=body)), cloud)


def test_rows_that_are_not_finite_are_dropped_and_infinite_logs_are_valid(tmp_path):
    table = ply_columns(random_cloud(8))
    table["x"][0], table["f_dc_1"][1], table["scale_0"][2] = np.nan, np.inf, 200
    for index in range(4):
        table[f"rot_{index}"][3] = 0
    table["opacity"][4:6], table["scale_2"][6] = (np.inf, -np.inf), -np.inf
    cloud = load(write_ply(tmp_path / "a.ply", table))
    assert (len(cloud), cloud.dropped, *cloud.opacities[:2], cloud.scales[2, 2]) == (4, 4, 1, 0, 0)
    assert np.abs(cloud.bounds).max() < 1


def test_a_point_cloud_becomes_balls(tmp_path):
    table = dict(zip("xyz", np.mgrid[0:9, 0:9, 0:1].reshape(3, -1).astype(np.float32) / 10, strict=True))
    table |= {name: np.full(81, value, np.uint8) for name, value in {"red": 255, "green": 51, "blue": 0}.items()}
    cloud = load(write_ply(tmp_path / "a.ply", table, header=["obj_info from a scanner"]))
    assert (*cloud.colors[0], np.median(cloud.scales), cloud.opacities.min()) == approx((1, 0.2, 0, 0.05, 1), abs=1e-5)


def test_survey_coordinates_lose_nothing(tmp_path):
    table = ply_columns(random_cloud(9))
    table["x"] = table["x"].astype(float) + 5_000_000
    cloud = load(write_ply(tmp_path / "a.ply", table))
    assert cloud.centers[:, 0] + cloud.origin[0] == approx(table["x"], rel=0, abs=1e-6)


@pytest.mark.parametrize(
    ("comments", "up"),
    [
        (["Vertical Axis: z"], "+z"),
        (["Exported from Brush", "Vertical axis: z"], "-z"),
        (["Vertical axis: [0, 1.5, -1]"], (0, 1.5, -1)),
    ],
)
def test_a_declared_up_axis(tmp_path, comments, up):
    header = [f"comment {comment}" for comment in comments]
    assert load(write_ply(tmp_path / "a.ply", ply_columns(random_cloud(2)), header=header)).up == up


def test_null_in_a_codebook(sog_folder):
    clean, meta = load(sog_folder), json.loads((sog_folder / "meta.json").read_text())
    meta["scales"]["codebook"][0] = None
    (sog_folder / "meta.json").write_text(json.dumps(meta))
    scales = load(sog_folder).scales
    assert np.mean(scales == clean.scales) > 0.99 and 0 < scales.min() < 2 * clean.scales.min()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sog_as_windows_saves_and_zips_it(sog_folder, tmp_path, encoding):
    clean, meta = load(sog_folder), json.loads((sog_folder / "meta.json").read_text())
    (sog_folder / "meta.json").write_text("\n" + json.dumps(meta, indent="\t"), encoding, newline="\r\n")
    assert_same(load(sog_folder), clean)
    assert_same(load(shutil.make_archive(tmp_path / "scan", "zip", tmp_path, "scan")), clean)


PLY_START = b"ply\nformat binary_little_endian 1.0\n"
XYZ = b"property float x\nproperty float y\nproperty float z\n"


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
        ("a.ply", PLY_START + b"element vertex 0\nproperty uint packed_position\nend_header\n", "compressed"),
        ("a.splat", bytes(33), "cut short"),
        ("a.sog", b"PK\3\4 and no more", "ZIP"),
        ("meta.json", b'{"version": 9, "means": {}}', "version 9"),
        ("meta.json", b'{"version": 2, "me', "JSON"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ScanError, match=rf"\A.*{name}: .*{cause}.*\Z"):
        load(tmp_path / name)


def test_missing_parts_and_levels_are_named(axes, sog_folder):
    (sog_folder / "quats.webp").unlink()
    with pytest.raises(ScanError, match=r"No such file.*quats\.webp"):
        load(sog_folder)
    with pytest.raises(ScanError, match="no level 3, only 0 to 2"):
        load(axes / "streamed-v2", level=3)
    with pytest.raises(ScanError, match="no level 1"):
        load(axes / "source.ply", level=1)


@pytest.mark.parametrize("name", ["source.ply", "scene.splat", "v2.sog"])
def test_damage_gives_a_cloud_or_our_error(axes, tmp_path, name):
    random, original, refused = np.random.default_rng(0), (axes / name).read_bytes(), 0
    for _ in range(60):
        data = bytearray(original[: random.choice([len(original), random.integers(len(original))])])
        for at in random.integers(-min(len(data), 1500), min(len(data), 1500), 3):
            data[at] = random.integers(256)
        (tmp_path / name).write_bytes(data)
        try:
            assert np.isfinite(load(tmp_path / name).bounds).all()
        except ScanError:
            refused += 1
    assert refused > 10


def test_a_cloud_keeps_its_own_frozen_copy():
    arrays = {name: array.copy() for name, array in columns(random_cloud(3)).items()}
    cloud = SplatCloud(**arrays)
    arrays["centers"][:] = 9
    assert cloud.bounds.max() < 1 and cloud.up == "+y"
    with pytest.raises(ValueError, match="read-only"):
        cloud.centers[0] = 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scales": np.ones((2, 3))}, r"scales must have shape \(3, 3\)"),
        ({"scales": -np.ones((3, 3))}, "after exp"),
        ({"sh": np.ones((3, 5, 3))}, "K one of"),
        ({"colors": np.ones((3, 3))}, "either"),
        ({"up": "north"}, "up must be"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        altered(random_cloud(3), **changes)


def test_a_splat_file_that_happens_to_start_like_json(tmp_path):
    (tmp_path / "a.splat").write_bytes(b"{ \x80\x3f" + np.ones(5, "<f4").tobytes() + bytes([255] * 8))
    assert load(tmp_path / "a.splat").centers[0] == approx((1.001, 1, 1), abs=1e-4)
