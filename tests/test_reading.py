import gzip
import json
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from helpers import altered, assert_same, covariances, errors, ply_columns, random_cloud, write_ply
from pytest import approx

from splat_plugin import load, save

FIXTURES = ["level0.ksplat", "level1.ksplat", "level2.ksplat", "scene.compressed.ply", "scene.glb", "scene.splat"]
FIXTURES += ["sog-v1", "sog-v2", "sog-v3", "v2.sog", "v3.sog", "v2.spz", "v3.spz", "v4.spz"]
FIXTURES += [f"streamed-v{version}.lod{level}" for version in (2, 3) for level in range(3)]
SPZ = 0.00013, 0.033, 0.014, 0.0042, 0.067
RAD = 0, 0.044, 0.008, 0.0042, 0.0041, 2.6
YARD = {
    "yard2k.splat": (0, 0, 0.014, 0.004, 0, 0.9),
    "yard2k_c0_sh2.ksplat": (0, 0, 0.014, 0.004, 0, 0),
    "yard2k_c1_sh0_3sections.ksplat": (0.00004, 0.001, 0.014, 0.004, 0, 0.05),
    "yard2k_c1_sh1.ksplat": (0.00004, 0.001, 0.014, 0.004, 0.0005, 0.05),
    "yard2k_c2_sh2.ksplat": (0.00004, 0.001, 0.014, 0.004, 0.004, 0.05),
    "yard2k_shcodes-lod.rad": (*RAD[:4], 0.24, 2.6),
    **dict.fromkeys(["yard2k_bhatt-lod.rad", "yard2k_tiny-lod.rad", "yard2k_inflate-lod.rad"], RAD),
    **dict.fromkeys(["yard52k-lod.rad", "yard52k_tiny_split-lod.rad"], RAD),
    **dict.fromkeys(["yard2k_v2.spz", "yard2k_bhatt-lod.spz"], (*SPZ, 10.5)),
    **dict.fromkeys(["yard2k_v3.spz", "yard2k_v4.spz", "yard300_sh4_v4.spz"], (*SPZ, 0.2)),
}
"""The most that each format loses, as `errors` lists it."""


@pytest.mark.parametrize("fixture", FIXTURES)
def test_files_from_the_real_writers(axes, fixture):
    (name, _, level), done = fixture.partition(".lod"), []
    cloud = load(axes / name, int(level or 0), done.append)
    assert cloud.up == ("+y" if name.endswith(".glb") else "-y")
    assert_same(cloud.reoriented("-y"), load(axes / f"{fixture}.expected.ply"))
    assert done == sorted(done) and done[-1] == approx(1)


def test_a_glb_with_logarithms_for_scales(axes):
    assert_same(load(axes / "logscale.glb").reoriented("-y"), load(axes / "source.ply").with_sh_degree(0))


@pytest.mark.parametrize("name", YARD)
def test_files_from_more_writers_against_their_source(shared, name):
    folder = shared / "fixtures" / "yard"
    source = next(folder.glob(f"{name.replace('-', '.').replace('_', '.').split('.')[0]}*.ply"))
    assert (errors(load(folder / name), load(source)) <= np.add(YARD[name], 2e-5)).all()


@pytest.mark.parametrize(("name", "up"), [("yard2k_v3_ext_rub.spz", "+y"), ("yard2k_v4_ext_rfu.spz", "+z")])
def test_spz_extensions(shared, name, up):
    cloud, source = (load(shared / "fixtures" / "yard" / one) for one in (name, "yard2k.ply"))
    assert (cloud.up, cloud.training) == (up, "antialiased")
    upright, expected = cloud.reoriented("+y"), source.transformed(rotation=(1, 0, 0, 0))  # Niantic turns about x
    assert upright.centers == approx(expected.centers, abs=2e-4) and upright.sh == approx(expected.sh, abs=0.1)
    assert np.abs(covariances(upright) - covariances(expected)).max() < 0.07 * covariances(expected).max()


def spz_of_one(version, position, rotation, extension=b""):
    header = struct.pack("<4sIIBBBB", b"NGSP", version, 1, 0, 12, 2 * bool(extension), 0)
    return gzip.compress(header + position + bytes([51, 200, 200, 200, 112, 112, 112]) + rotation + extension)


def test_spz_1_has_half_floats():
    cloud = load(spz_of_one(1, np.array([1.5, -2, 3], "<f2").tobytes(), bytes([255, 128, 128])))
    assert (*cloud.centers[0], cloud.opacities[0], cloud.colors[0, 0]) == approx((1.5, -2, 3, 0.2, 1.0347), abs=1e-3)
    assert (cloud.scales[0, 0], *cloud.rotations[0]) == approx((0.0498, 1, 0, 0, 0), abs=0.005)


def test_a_left_handed_spz_is_not_seen_in_a_mirror():
    unity = struct.pack("<II2sIII", 0x12340001, 2, b"??", 0xADBE0003, 4, 8)
    cloud = load(spz_of_one(3, b"\0\x10\0\0\x20\0\0\xf0\xff", b"\0\0\0\xc0", unity))
    assert (*cloud.centers[0], cloud.up) == (-1, 2, -1, "+y")


def test_a_compressed_ply_with_no_colour_bounds():
    bounds = [f"{end}_{kind}{axis}" for kind in ("", "scale_") for end in ("min", "max") for axis in "xyz"]
    lines = ["ply", "format binary_little_endian 1.0", "element chunk 1", *(f"property float {b}" for b in bounds)]
    lines += ["element vertex 1", *(f"property uint packed_{w}" for w in ("position", "rotation", "scale", "color"))]
    body = struct.pack("<12f4I", *[1] * 3, *[3] * 3, *[-2] * 3, *[0] * 3, 0xFFE00000, 0x20080200, 0x7FF, 0xFF330066)
    cloud = load("\n".join([*lines, "end_header\n"]).encode() + body)
    assert (*cloud.centers[0], *np.log(cloud.scales[0])) == approx((3, 1, 1, -2, -2, 0), abs=1e-6)
    assert (*cloud.colors[0], cloud.opacities[0], cloud.rotations[0, 3]) == approx((1, 0.2, 0, 0.4, 1), abs=1e-5)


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


def test_a_point_that_is_not_finite_is_counted(tmp_path):
    table = {name: np.array([0, 1, np.nan], np.float32) for name in ("x", "y", "z", "scale_x")}
    assert load(write_ply(tmp_path / "a.ply", table)).dropped == 1


def test_survey_coordinates_lose_nothing(tmp_path):
    table = ply_columns(random_cloud(9))
    table["x"] = table["x"].astype(float) + 5_000_000
    cloud = load(write_ply(tmp_path / "a.ply", table))
    assert cloud.centers[:, 0] + cloud.origin[0] == approx(table["x"], rel=0, abs=1e-6)


@pytest.mark.parametrize(
    ("comments", "up"),
    [
        (["Vertical Axis: z"], "+z"),
        (["Vertical axis: +Y"], "+y"),
        (["Exported from Brush", "Vertical axis: z"], "-z"),
        (["Vertical axis: [0, 1.5, -1]"], (0, 1.5, -1)),
    ],
)
def test_a_declared_up_axis(tmp_path, comments, up):
    header = [f"comment {comment}" for comment in comments]
    assert load(write_ply(tmp_path / "a.ply", ply_columns(random_cloud(2)), header=header)).up == up


@pytest.mark.parametrize(
    ("comments", "training"),
    [
        (["SplatRenderMode: MIP"], "antialiased"),
        (["postshot.anti_aliasing=1"], "antialiased"),
        (["postshot.anti_aliasing=1", "SplatRenderMode: default"], "plain"),
        (["SplatRenderMode: 2dgs"], "2d"),
    ],
)
def test_declared_training(tmp_path, comments, training):
    header = [f"comment {comment}" for comment in comments]
    assert load(write_ply(tmp_path / "a.ply", ply_columns(random_cloud(2)), header=header)).training == training


def test_flat_splats_and_linear_opacity(tmp_path):
    table = ply_columns(source := random_cloud(5)) | {"opacity_linear": np.arange(5, dtype=np.float32)}
    del table["scale_2"]
    cloud = load(write_ply(tmp_path / "a.ply", table, header=["comment SplatRenderMode: mip"]))
    assert cloud.training == "2d"
    assert_same(cloud, altered(source, scales=source.scales * (1, 1, 0), opacities=range(5)))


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


def test_a_splat_file_that_happens_to_start_like_json(tmp_path):
    (tmp_path / "a.splat").write_bytes(b"{ \x80\x3f" + np.ones(5, "<f4").tobytes() + bytes([255] * 8))
    assert load(tmp_path / "a.splat").centers[0] == approx((1.001, 1, 1), abs=1e-4)


def test_rows_are_dropped_from_any_batch(tmp_path):
    source, flawed = random_cloud(40_000), [0, 16_383, 16_384, 39_999]
    table = ply_columns(source)
    table["y"][flawed] = np.nan
    cloud = load(write_ply(tmp_path / "a.ply", table))
    assert cloud.dropped == 4
    assert_same(cloud, source[np.isfinite(table["y"])])


@pytest.mark.parametrize("name", ["leica.ply", "leica.sog", "leica-scaniverse.spz", "plant.splat"])
def test_the_format_is_told_by_the_content(shared, tmp_path, name):
    expected = load(shared / "scans" / name)
    for wrong in "SCAN.PLY", "scan.splat", "scan":
        assert_same(load(shutil.copyfile(shared / "scans" / name, tmp_path / wrong)), expected)
    assert len(expected) in {8192, 113_648}


def test_files_need_no_graphics(tmp_path):
    save(random_cloud(), tmp_path / "a.sog")
    script = "import sys, splat_plugin as s; s.save(s.load('a.sog'), 'b.glb'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "numpy" in modules and not {"moderngl", "glfw", "pybullet"} & set(modules)
