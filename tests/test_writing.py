import errno
import os

import numpy as np
import pytest
from helpers import altered, assert_same, errors, ply_columns, random_cloud, write_ply
from pytest import approx
from scipy.spatial import KDTree

from splat_plugin import ScanError, load, save
from splat_plugin.cli import main
from splat_plugin.formats.codebooks import codebook, palette

REAL_WRITERS = [
    ("a.compressed.ply", None, "scene.compressed.ply"),
    ("a.spz", 3, "v3.spz"),
    ("a.spz", 4, "v4.spz"),
    ("a.spz.glb", None, "v2.spz"),
    ("a.sog", 2, "v2.sog"),
    ("a.sog", 3, "v3.sog"),
    ("a/meta.json", None, "v2.sog"),
    ("a.splat", None, "scene.splat"),
    ("a.glb", None, "scene.glb"),
    ("a.gltf", None, "scene.glb"),
]
NAMES = ["a.ply", *dict.fromkeys(name for name, _, _ in REAL_WRITERS)]


def convert(*words):
    return main(["convert", *map(str, words)])


@pytest.mark.parametrize(("name", "version", "theirs"), REAL_WRITERS)
def test_our_error_is_no_greater_than_the_real_writers(axes, tmp_path, name, version, theirs):
    source = load(axes / "source.ply")
    save(source, tmp_path / name, version)
    bounds = errors(load(axes / theirs), source)
    if theirs == "v2.sog":
        bounds[2] = 0.016  # that writer loses the colour of one splat that cannot be seen
    assert (errors(load(tmp_path / name), source) <= bounds * 1.001 + 2e-6).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(5))
def test_any_cloud_comes_back_or_its_losses_are_told(tmp_path, name, seed):
    random = np.random.default_rng(seed)
    source = random_cloud([1, 256, 257, 17_000, 90][seed], seed, degree=seed)
    facts = {"up": ["-y", "+y", "+z", "-x", (1, 2, 3)][seed], "origin": (seed % 2 * 5e6, 0, 0)}
    facts |= {
        "training": ["plain", "antialiased"][seed == 2],
        "opacities": source.opacities * (1.5 if seed == 4 else 1),
    }
    source = altered(source, sh=random.uniform(-0.3, 0.3, source.sh.shape), **facts)
    losses = " ".join(save(source, tmp_path / name))
    cloud = load(tmp_path / name)

    assert (cloud.sh_degree < source.sh_degree) == ("SH above" in losses)
    assert (cloud.training != source.training) == ("training is left out" in losses)
    assert (cloud.opacities.max() < source.opacities.max() - 0.1) == ("opacities are clipped" in losses)
    if "origin is left out" in losses:
        source = altered(source, origin=(0, 0, 0))
    if "opacities are clipped" in losses:
        source = altered(source, opacities=source.opacities.clip(0, 1), origin=source.origin)
    turned, is_coarse = "is turned" in losses, name == "a.spz.glb"
    limits = 0.002, 0.032, 0.014, 0.007, 0.07, 12 if is_coarse else 1.2
    assert (errors(cloud, source.reoriented(cloud.up) if turned else source) <= limits).all()
    assert turned or cloud.bounds == approx(source.bounds, rel=0, abs=0.002)


@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "a.sog", "a.glb"])
def test_flat_splats_stay_flat(tmp_path, name):
    save(altered(random_cloud(), training="2d"), tmp_path / name)
    cloud = load(tmp_path / name)
    assert cloud.training == "2d" and cloud.scales[:, :2].all() and not cloud.scales[:, 2].any()


@pytest.mark.parametrize(("size", "step"), [(1e-3, 1e-5), (1, 2e-4), (1e4, 1e-3)])
def test_spz_neither_wraps_large_scans_nor_rounds_small_ones_away(tmp_path, size, step):
    source = random_cloud().transformed(scale=size)
    save(source, tmp_path / "a.spz")
    assert load(tmp_path / "a.spz").centers == approx(source.centers, abs=step)


def test_only_a_ply_can_be_empty(tmp_path):
    save(random_cloud(0), tmp_path / "a.ply")
    assert len(load(tmp_path / "a.ply")) == 0
    for name in NAMES[1:]:
        with pytest.raises(ScanError, match="no splats"):
            save(random_cloud(0), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["a.ply"]


def test_a_codebook_spends_nothing_on_empty_stretches():
    values = np.append(np.random.default_rng(0).normal(size=9000), [-1e30, *np.zeros(900)]).astype(np.float32)
    book, places = codebook(values)
    assert np.abs(book[places] - values).max() < np.ptp(values[:9000]) / 255 and book[places[-1]] == 0


def test_a_palette_is_exact_if_it_can_be_and_else_near_the_best():
    random = np.random.default_rng(0)
    kinds = random.normal(size=(900, 9)).astype(np.float32)
    rows = kinds[random.integers(900, size=20_000)]
    entries, labels = palette(rows, 1024, print)
    assert np.array_equal(entries[labels], rows)
    rows += random.normal(size=rows.shape) * 0.05
    entries, labels = palette(rows, 4096, print)
    assert len(entries) <= 4096 and (entries[labels] - rows).std() < 0.1
    assert np.mean(KDTree(entries).query(rows)[1] == labels) > 0.95


@pytest.mark.parametrize("fixture", ["scene.glb", "v3.spz", "sog-v1", "level2.ksplat", "streamed-v3.lod1"])
def test_converting_gives_the_expected_ply(axes, tmp_path, fixture):
    name, _, level = fixture.partition(".lod")
    assert convert(axes / name, tmp_path / "OUT.PLY", "--level", level or 0) == 0
    assert_same(load(tmp_path / "OUT.PLY"), load(axes / f"{fixture}.expected.ply"))
    assert b"comment" not in (tmp_path / "OUT.PLY").read_bytes()[:200]


def test_converting_merges_crops_and_transforms_upright(tmp_path, capsys):
    first, second = altered(random_cloud(20_000, degree=2), up="+z"), random_cloud(99, 1)
    save(first, tmp_path / "a.ply"), save(second, tmp_path / "b.glb")
    options = ["--crop", -9, 0, -9, 9, 9, 9, "--scale", 2, "--rotate", 90, 90, 0, "--translate", 1, -2, 3]
    options += ["--sh-degree", 1]
    assert convert(tmp_path / "a.ply", tmp_path / "b.glb", tmp_path / "c.ply", *options) == 0
    expected = first.reoriented("+y").merged(second).cropped((-9, 0, -9), (9, 9, 9)).with_sh_degree(1)
    expected = expected.transformed(rotation=(1, 0, 0, 1)).transformed(
        position=(1, -2, 3), rotation=(0, 1, 0, 1), scale=2
    )
    assert_same(load(tmp_path / "c.ply"), expected.reoriented("-y"))
    assert f"Wrote {len(expected):,} splats" in capsys.readouterr().out


@pytest.mark.parametrize("count", [10, 12])
def test_converting_says_what_is_left_out(tmp_path, capsys, count):
    table = ply_columns(random_cloud(count, degree=1))
    table["x"][3] = np.nan
    assert convert(write_ply(tmp_path / "a.ply", table), tmp_path / "b.ply") == 0
    assert len(load(tmp_path / "b.ply")) == count - 1 and "left out 1 splats" in capsys.readouterr().err
    assert convert(tmp_path / "b.ply", tmp_path / "c.splat") == 0
    assert "c.splat: SH above degree 0 is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["old.ply"], "--force"),
        (["in.ply", "--force"], "the scan itself"),
        (["a.ksplat"], "end in one of"),
        (["lod-meta.json"], "must be meta.json"),
        (["old.ply", "--force", "--crop", "-inf", 5, 5, "-5e1", 6, 6], "no splats are left"),
        (["nowhere/a.ply"], "folder does not exist"),
        (["a.spz", "--format-version", "2"], "3 or 4"),
        (["a.ply", "--translate", "nan", "0", "0"], "finite"),
    ],
)
def test_converting_refuses(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    save(random_cloud(), "in.ply"), save(random_cloud(1), "old.ply")
    before = contents(tmp_path)
    assert convert("in.ply", *words) == 1
    assert cause in capsys.readouterr().err and contents(tmp_path) == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a.ply", "a.sog", "a.gltf", "a/meta.json"])
@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_harms_nothing(tmp_path, monkeypatch, name, mishap):
    def fail(*ignored):
        raise mishap

    save(random_cloud(9), tmp_path / name)
    before = contents(tmp_path)
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises((KeyboardInterrupt, ScanError)):
        save(random_cloud(5), tmp_path / name)
    assert contents(tmp_path) == before


def test_parts_replace_those_of_the_old_scan_and_no_others(tmp_path):
    (tmp_path / "scales.webp").write_text("a picture of my own")
    for count in 5, 6, 7:
        save(random_cloud(count), tmp_path / "meta.json")
        assert len(load(tmp_path)) == count and len(contents(tmp_path)) == 7
    assert (tmp_path / "scales.webp").read_text() == "a picture of my own"


def test_parts_that_another_index_names_are_kept(tmp_path):
    path = tmp_path / "café 12:30.gltf"
    for count in 4, 5:
        save(random_cloud(count), path)
    assert len(contents(tmp_path)) == 2
    (tmp_path / "backup.gltf").write_bytes(path.read_bytes())
    save(random_cloud(6), path)
    assert (len(load(tmp_path / "backup.gltf")), len(load(path))) == (5, 6)


@pytest.mark.parametrize("name", ["a.splat", "a.compressed.ply", "a.spz"])
def test_a_modest_move_needs_no_origin(tmp_path, name):
    save(source := altered(random_cloud(), up="-y").transformed(position=(1500, 0, 0)), tmp_path / name)
    cloud = load(tmp_path / name)
    assert not cloud.origin.any() and cloud.bounds == approx(source.bounds, abs=0.001)
