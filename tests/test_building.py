"""Building trees, and writing them as RAD."""

import errno
import json
import os
import struct
import sys

import numpy as np
import pytest
from helpers import altered, balls, covariances, errors, random_cloud, start_script, wait_until
from pytest import approx

from splat_plugin import SplatCloud, load, save
from splat_plugin.cli import main
from splat_plugin.formats import open_tree
from splat_plugin.formats.errors import ScanError
from splat_plugin.formats.rad_writing import RadFile
from splat_plugin.lazy import HeldCloud
from splat_plugin.lod import cached
from splat_plugin.lod.branches import runs
from splat_plugin.lod.building import METHODS, build_tree, pipeline
from splat_plugin.lod.building.forest import MOST_CHILDREN
from splat_plugin.lod.building.workshop import open_workshop
from splat_plugin.lod.gathering import gather

each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def small_regions(monkeypatch):
    monkeypatch.setattr(pipeline, "REGION_SPLATS", 1000)


@pytest.fixture
def rad(tmp_path):
    return tmp_path / "scan.rad"


class Built:
    """All the nodes of a RAD, which must be one tree."""

    def __init__(self, path):
        with open_tree(path) as tree:
            clouds, starts, counts, *_ = zip(*map(tree.read_part, range(len(tree.part_counts))), strict=True)
        self.tree, self.nodes, counts = tree, SplatCloud.merged(*clouds), np.concatenate(counts).astype(int)
        self.parents = np.flatnonzero(counts)
        self.counts = counts[self.parents]
        self.children = runs(np.concatenate(starts).astype(int)[self.parents], self.counts)
        assert np.array_equal(np.sort(self.children), np.arange(1, len(self.nodes)))
        assert (self.counts >= 2).all() and (self.counts <= MOST_CHILDREN).all()
        a, b, c = self.nodes.scales.T.astype(float) ** 1.6075
        self.weights = self.nodes.opacities * (a * b + a * c + b * c) ** (1 / 1.6075)

    def sums(self, values):
        """For each parent, over its children, by weight."""
        weighted = np.einsum("n,n...->n...", self.weights, values)[self.children]
        return np.add.reduceat(weighted, self.counts.cumsum() - self.counts)


def built(cloud, path, method="quick"):
    assert build_tree(HeldCloud(cloud), path, method).count == len(cloud)
    return Built(path)


@each_method
def test_leaves_are_as_near_the_input_as_sparks(shared, rad, method, small_regions):
    cloud = load(shared / "fixtures/yard/yard2k.ply")
    tree = built(cloud, rad, method).tree
    ours, sparks = errors(load(rad), cloud), errors(load(shared / "fixtures/yard/yard2k_tiny-lod.rad"), cloud)
    assert (ours <= sparks * 1.001).all()
    assert (tree.count, tree.up, tree.sh_degree) == (len(cloud), cloud.up, cloud.sh_degree)
    assert np.array_equal(tree.bounds, cloud.bounds) and list(rad.parent.iterdir()) == [rad]


@each_method
@pytest.mark.parametrize("training", ["plain", "antialiased", "2d"])
def test_opacity_times_area_is_conserved(rad, method, training, small_regions):
    tree = built(altered(random_cloud(5000, size=0.05), training=training), rad, method)
    assert tree.nodes.training == training and tree.nodes.opacities.max() > 1
    assert tree.sums(np.ones(len(tree.nodes))) == approx(tree.weights[tree.parents], rel=0.1)
    assert tree.weights[0] == approx(np.delete(tree.weights, tree.parents).sum(), rel=0.05)


@each_method
def test_a_parent_has_the_moments_of_its_children(rad, method, small_regions):
    tree = built(altered(random_cloud(3000, degree=1), training="antialiased"), rad, method)
    nodes, parents, totals = tree.nodes, tree.nodes[tree.parents], tree.sums(np.ones(len(tree.nodes)))[:, None, None]
    centers, sizes = nodes.centers.astype(float), parents.scales.max(axis=1)[:, None, None]
    means = tree.sums(centers[:, None]) / totals
    squares = tree.sums(covariances(nodes) + centers[:, None] * centers[:, :, None]) / totals
    assert np.abs((means - parents.centers[:, None]) / sizes).max() < 0.05
    assert np.abs((squares - means * means.transpose(0, 2, 1) - covariances(parents)) / sizes**2).max() < 0.08
    assert tree.sums(nodes.sh) / totals == approx(parents.sh, abs=0.06)


def test_the_best_method_keeps_unlike_splats_apart(rad):
    cloud, gaps = random_cloud(4000), {}
    for method in METHODS:
        tree = built(cloud, rad, method)
        colors = tree.nodes.colors[tree.children] - tree.nodes.colors[tree.parents.repeat(tree.counts)]
        gaps[method] = np.square(colors).mean()
    assert gaps["best"] < 0.75 * gaps["quick"]


def awkward_clouds():
    some = random_cloud(3000, size=0.02)
    sky = random_cloud(50, seed=1).transformed(scale=1e7)
    return {
        "one": some[:1],
        "a heap": balls(np.ones((3000, 3)), (1, 0, 0)),
        "a line": balls(np.linspace(0, (5, 0, 0), 3000), (1, 0, 0), radius=0.001),
        "a sky": some.merged(sky),
        "flat": altered(some, scales=some.scales * (1, 0, 1), centers=some.centers * (1, 0, 1)),
        "points": altered(some, scales=0 * some.scales),
        "clear": altered(some, opacities=0 * some.opacities),
        "dense": altered(some, opacities=100 * some.opacities),
        "extremes": some.merged(altered(sky, scales=sky.scales * 1e25, centers=sky.centers * 1e25)),
        "surveyed": altered(some, centers=some.centers + np.array([500_000.5, 4_000_000, 80])),
    }


@each_method
@pytest.mark.parametrize("name", awkward_clouds())
def test_awkward_clouds(rad, method, name, small_regions):
    cloud = awkward_clouds()[name]
    built(cloud, rad, method)
    leaves = load(rad)
    before, after = (one[np.lexsort(one.centers.T)] for one in (cloud, leaves))
    assert np.array_equal(after.centers + after.origin, before.centers + before.origin)
    assert after.scales == approx(before.scales, rel=0.043, abs=0)
    assert after.opacities == approx(before.opacities, rel=0.013)


def test_losses_are_told(rad):
    cloud = random_cloud(degree=4)
    losses = save(altered(cloud, opacities=2000 * cloud.opacities), rad)
    assert losses == ["SH above degree 3 is left out", "opacities are clipped to 1000"]
    assert load(rad).sh_degree == 3 and list(rad.parent.iterdir()) == [rad]


def test_what_is_refused_leaves_the_old_file_alone(rad):
    rad.write_text("old")
    with pytest.raises(ScanError, match=r"scan\.rad: there are no splats"):
        build_tree(HeldCloud(random_cloud(0)), rad)
    with pytest.raises(ValueError, match="quick or best, not 'fast'"):
        build_tree(HeldCloud(random_cloud()), rad, "fast")
    with open_workshop(rad, False), pytest.raises(ScanError, match="being built already"):
        build_tree(HeldCloud(random_cloud()), rad)
    assert rad.read_text() == "old" and list(rad.parent.iterdir()) == [rad]


def test_a_place_needs_few_chunks(rad, monkeypatch):
    monkeypatch.setattr(pipeline, "REGION_SPLATS", 40_000)
    cloud = random_cloud(600_000, size=0.002)
    build_tree(HeldCloud(altered(cloud, centers=cloud.centers * (1, 0, 1))), rad)
    with open_tree(rad) as tree:
        read = []
        box = np.array([(0.3, -1, 0.3), (0.35, 1, 0.35)])
        gather(tree, 1e-6, box=box, read_part=lambda number: read.append(number) or tree.read_part(number))
        assert tree.part_counts[0] == 65536 and len(tree.part_counts) > 10 and len(read) <= 4


def test_the_index_of_the_largest_scan_is_short_enough_for_spark(rad):
    with rad.open("w+b") as stream:
        file = RadFile(stream, 1_400_000_000, 3, {}, "mark")
        file._sizes = [9_999_999] * (1_400_000_000 // 65536 + 1)
        file.finish()
    length = struct.unpack_from("<I", data := rad.read_bytes(), 4)[0]
    assert length + 8 == len(data) == file._start < 1 << 20 and json.loads(data[8:])["chunks"][1]["offset"] == 9_999_999


class TestResuming:
    CLOUD = random_cloud(120_000, size=0.01)

    @pytest.fixture(autouse=True)
    def unbroken(self, rad, monkeypatch):
        monkeypatch.setattr(pipeline, "REGION_SPLATS", 20_000)
        build_tree(HeldCloud(self.CLOUD), rad)
        self.expected, self.calls = rad.read_bytes(), []
        rad.write_text("old")
        for name in "grow", "encode_chunk":
            work = getattr(pipeline, name)
            monkeypatch.setattr(pipeline, name, lambda *given, n=name, w=work: self.calls.append(n) or w(*given))

    def interrupt(self, rad, at, error):
        def progress(done):
            if done >= at:
                raise error

        with pytest.raises((KeyboardInterrupt, ScanError)):
            build_tree(HeldCloud(self.CLOUD), rad, progress=progress)
        assert rad.read_text() == "old"
        self.calls.clear()

    def finish(self, rad):
        build_tree(HeldCloud(self.CLOUD), rad)
        assert rad.read_bytes() == self.expected and list(rad.parent.iterdir()) == [rad]
        return self.calls.count("grow"), self.calls.count("encode_chunk")

    @pytest.mark.parametrize(("at", "most_work"), [(0.1, (9, 4)), (0.5, (5, 4)), (0.9, (1, 1))])
    def test_after_ctrl_c(self, rad, at, most_work):
        self.interrupt(rad, at, KeyboardInterrupt())
        assert np.less_equal(self.finish(rad), most_work).all()

    def test_after_a_full_disk_cuts_a_chunk_short(self, rad):
        self.interrupt(rad, 0.9, OSError(errno.ENOSPC, "No space left on device"))
        unfinished = rad.with_name(".scan.rad.building") / pipeline.UNFINISHED
        os.truncate(unfinished, unfinished.stat().st_size - 100)
        assert self.finish(rad) == (1, 2)

    def test_after_being_killed(self, rad, tmp_path_factory):
        script = f"""
            import os, pathlib, sys
            sys.path[:0] = {sys.path!r}
            from test_building import HeldCloud, TestResuming, build_tree, pipeline
            pipeline.REGION_SPLATS = 20_000
            die = lambda done: done > 0.5 and os.kill(os.getpid(), 9)
            build_tree(HeldCloud(TestResuming.CLOUD), pathlib.Path({str(rad)!r}), progress=die)
        """
        with start_script(tmp_path_factory.mktemp("game"), script) as process:
            assert process.wait() and rad.read_text() == "old"
        assert self.finish(rad)[0] <= 5

    @pytest.mark.parametrize("change", ["opacity", "method"])
    def test_nothing_stale_is_used(self, rad, change):
        self.interrupt(rad, 0.9, KeyboardInterrupt())
        opacities = self.CLOUD.opacities.copy()
        opacities[-1] /= 1 + (change == "opacity")
        cloud, method = HeldCloud(self.CLOUD._with(opacities=opacities)), "best" if change == "method" else "quick"
        for path in rad, rad.with_name("fresh.rad"):
            build_tree(cloud, path, method)
        assert rad.read_bytes() == path.read_bytes() != self.expected


@pytest.mark.parametrize("name", ["a.rad", "new/lod-meta.json", "new/tileset.json"])
def test_the_command(tmp_path, capsys, name):
    save(random_cloud(degree=4), scan := tmp_path / "scan.ply")
    words = ["lod", str(scan), str(scan), str(tmp_path / name), "--method", "best", "--up", "+z"]
    assert main(words) == 0 and len(load(tmp_path / name)) == 800
    printed = capsys.readouterr()
    assert "Wrote 800 splats" in printed.out and "SH above degree 3 is left out" in printed.err
    assert name.endswith("tileset.json") or load(tmp_path / name).up == "+z"
    assert main(words) == 1 and "exists already" in capsys.readouterr().err
    assert main(["lod", str(scan), str(tmp_path / "a.spz")]) == 1 and "must end in .rad" in capsys.readouterr().err
    assert not list(tmp_path.rglob(".*"))


class TestCache:
    @pytest.fixture(autouse=True)
    def scan(self, tmp_path, monkeypatch):
        monkeypatch.setattr(cached, "folder", lambda: tmp_path / "cache")
        save(random_cloud(), path := tmp_path / "scan.ply")
        return path

    def test_a_tree_is_built_once_for_each_version_and_old_ones_go(self, scan, monkeypatch):
        shares = []
        first = cached.cached_tree(scan, 0, shares.append)
        assert len(load(first)) == 400 and shares == sorted(shares) and shares[-1] == approx(1)
        assert cached.cached_tree(scan, 0, pytest.fail) == first
        (abandoned := first.with_name(".other.rad.building")).mkdir()
        (abandoned / "work").write_bytes(bytes(100_000))
        monkeypatch.setattr(cached, "MOST_BYTES", 1)
        save(random_cloud(500), scan)
        second = cached.cached_tree(scan, 0, shares.append)
        assert len(load(second)) == 500 and list(second.parent.iterdir()) == [second]

    def test_it_waits_for_another_builder_and_stops_when_told(self, scan, monkeypatch):
        tree, children, start = cached.cached_tree(scan, 0, lambda done: None), [], cached.Child
        tree.unlink()
        monkeypatch.setattr(cached, "Child", lambda words: children.append(start(words)) or children[-1])
        patience = iter(range(5))
        with open_workshop(tree, False), pytest.raises(StopIteration):
            cached.cached_tree(scan, 0, lambda done: next(patience))
        assert wait_until(children[0].process.poll) and not tree.exists()

    def test_a_bad_file_is_named(self, scan):
        scan.write_bytes(scan.read_bytes()[:-100])
        with pytest.raises(ScanError, match=r"scan\.ply: .*cut short"):
            cached.cached_tree(scan, 0, lambda done: None)
