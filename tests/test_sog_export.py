"""Writing a RAD's tree as a streamed SOG."""

import json

import numpy as np
import pytest
from helpers import altered, balls, errors, look, psnr
from scipy.spatial import KDTree

from engine import App
from splat_plugin import ScanError, SplatPlugin, Splats, load
from splat_plugin.formats import open_tree
from splat_plugin.formats.streamed_sog import _leaves
from splat_plugin.lod import sog_export
from splat_plugin.lod.levels import Levels
from splat_plugin.lod.sog_export import write_streamed_sog
from splat_plugin.progress import silent


@pytest.fixture
def yard(shared):
    return shared / "fixtures/yard/yard52k_tiny_split-lod.rad"


@pytest.fixture
def small(shared):
    return shared / "fixtures/yard/yard2k_tiny-lod.rad"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/lod-meta.json"


def test_any_choice_of_a_level_for_each_region_has_each_leaf_once(yard, tmp_path):
    with open_tree(yard) as tree:
        parts = [tree.read_part(0), tree.read_part(1)]
        numbered = [  # by their opacities
            part._replace(cloud=altered(part.cloud, opacities=65536 * number + np.arange(len(part.cloud))))
            for number, part in enumerate(parts)
        ]
        levels = Levels(tree, tmp_path, silent)
        tree.read_part = numbered.__getitem__
        runs = list(levels.runs(silent))
    starts, counts = (np.concatenate([part[column] for part in parts]).astype(int) for column in (1, 2))
    assert len(levels.limits) == 3 and levels.region_count > 20
    for choice in np.random.default_rng(0).integers(3, size=(3, levels.region_count)):
        rows = np.concatenate([cloud.opacities for region, level, cloud in runs if choice[region] == level])
        times = np.bincount(rows.astype(int), minlength=len(counts))
        for row in np.flatnonzero(counts):
            times[starts[row] : starts[row] + counts[row]] += times[row]
        assert (times[counts == 0] == 1).all()


def test_units_are_covered_by_compact_regions_and_level_0_is_the_leaves(yard, out, monkeypatch):
    monkeypatch.setattr(sog_export, "UNIT_SPLATS", 20_000)
    write_streamed_sog(yard, out, (done := []).append)
    assert done == sorted(done) and done[-1] == pytest.approx(1)
    index, leaves = json.loads(out.read_text()), load(yard)
    assert index["counts"][0] == len(leaves) and (np.divide(index["counts"][:-1], index["counts"][1:]) > 2).all()
    assert KDTree(load(out).centers).query(leaves.centers)[0].max() < 0.001
    units = [load(out.parent / name) for name in index["filenames"]]
    ends, volume = [0] * len(units), 0
    for leaf in _leaves({"tree": index["tree"]}):
        low, high = np.array([*leaf["bound"].values()])
        volume += np.prod(high - low)
        for rows in leaf["lods"].values():
            centers = units[rows["file"]].centers[rows["offset"] :][: rows["count"]]
            assert (low - 0.001 < centers).all() and (centers < high + 0.001).all()
            ends[rows["file"]] += rows["count"]
    assert len(units) > 3 and ends == [len(unit) for unit in units]
    assert volume < np.ptp(leaves.bounds, axis=0).prod()


def test_sh_and_shapes_are_kept(small, out):
    write_streamed_sog(small, out)
    assert load(out).sh_degree == 1
    assert (errors(load(out), load(small)) < [0.001, 0.05, 0.05, 0.01, 0.05, 2]).all()


@pytest.mark.parametrize("layers", [0.3, 1, 2, 19, 1000])
def test_a_merged_splat_hides_as_much_as_its_layers_did(layers):
    radii = np.linspace(0, 9, 9001)
    hidden = np.trapezoid((1 - (1 - min(layers, 1) * np.exp(-(radii**2) / 2)) ** max(layers, 1)) * radii, radii)
    cloud = sog_export._unstacked(balls([(0, 0, 0)], 1, radius=1, opacity=layers))
    assert cloud.opacities[0] <= 1.5625
    assert cloud.opacities[0] * cloud.scales[0, 0] ** 2 == pytest.approx(hidden, rel=0.01)


def test_it_streams_and_its_coarse_levels_look_like_the_scan(yard, out):
    write_streamed_sog(yard, out)
    pictures = []
    with App([SplatPlugin("tiles")], headless=True, size=(96, 72)) as app:
        look(app, (3, 2.5, 5))
        for splats in Splats(yard, level=0), Splats(out, detail=100), Splats(out, level=1):
            scan = app.scene.spawn(splats)
            pictures.append(app.capture().rgb)
            scan.destroy()
    assert psnr(pictures[0], pictures[1]) > 40 and psnr(pictures[0], pictures[2]) > 25


def test_a_failure_destroys_nothing_and_success_only_the_old_units(small, out):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in out.parent.rglob("*")}

    def interrupt(done):
        if done > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_streamed_sog(small, out, interrupt)
    assert not out.parent.exists()
    write_streamed_sog(small, out)
    out.with_name("notes.txt").write_text("mine")
    before = files()
    with pytest.raises(KeyboardInterrupt):
        write_streamed_sog(small, out, interrupt)
    assert files() == before
    write_streamed_sog(small, out)
    assert {path.name for path in out.parent.iterdir()} == {"lod-meta.json", "notes.txt", "units-1"}
    assert len(load(out)) == 2000


def test_what_it_refuses(small, out, tmp_path):
    with pytest.raises(ScanError, match=r"named lod-meta\.json"):
        write_streamed_sog(small, tmp_path / "a.json")
    with pytest.raises(ScanError, match="not a RAD"):
        write_streamed_sog(small.with_name("yard2k.ply"), out)
    assert not any(tmp_path.iterdir())
