import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from helpers import altered, balls, covariances, look, psnr, random_cloud
from scipy.spatial import KDTree

from engine import App
from splat_plugin import ScanError, SplatPlugin, Splats, load, save
from splat_plugin.cli import main
from splat_plugin.formats import open_tree
from splat_plugin.lod.gathering import gather
from splat_plugin.lod.sizes import drawn_sizes
from splat_plugin.lod.tiles.content import widened
from splat_plugin.lod.tiles.on_demand import TilesOnDemand
from splat_plugin.lod.tiles.place import Place
from splat_plugin.lod.tiles.serving import TileServer
from splat_plugin.lod.tiles.tiling import open_tiling
from splat_plugin.lod.tiles.writing import write_tileset

ROOT = Path(__file__).parents[1]
SMALL = 300  # splats in a tile, so that a small scan has several levels
CUBE = {"box": [0, 0, 0, 9, 0, 0, 0, 9, 0, 0, 0, 9]}
EQUATOR = 6378137


@pytest.fixture
def yard(shared):
    return shared / "fixtures" / "yard"


@pytest.fixture
def rad(yard):
    return yard / "yard2k_bhatt-lod.rad"


@pytest.fixture(params=["yard2k_tiny-lod.rad", "yard52k_tiny_split-lod.rad", 1, 2])
def any_tree(request, yard, tmp_path):
    """A RAD, and a size of tile. Ours are of a dense speck among splats of very different sizes."""
    if isinstance(request.param, str):
        return yard / request.param, 6000 if "52k" in request.param else SMALL
    speck = random_cloud(2000, request.param, size=0.02).transformed(scale=0.01)
    around = [random_cloud(150, request.param + 10 * scale, size=0.05).transformed(scale=scale) for scale in (1, 20)]
    save(altered(speck.merged(*around), up=(1, 2, 3)), tmp_path / "uneven.rad")
    return tmp_path / "uneven.rad", SMALL


@pytest.fixture
def out(tmp_path):
    return tmp_path / "tiles" / "tileset.json"


@contextmanager
def serving(rad, most=SMALL, **options):
    with open_tiling(rad, most=most) as tiling, TileServer(TilesOnDemand(tiling), **options) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.url
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def ask(url, path="/tileset.json", **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def places(cloud):
    return cloud.centers + cloud.origin


def assert_alike(cloud, source):
    """As nearly as SPZ allows, standing the same way, in any order."""
    source = source.reoriented(cloud.up)
    gaps, rows = KDTree(places(cloud)).query(places(source))
    assert len(cloud) == len(source) and gaps.max() < 5e-4
    shapes = covariances(source)
    assert (np.abs(covariances(cloud[rows]) - shapes).max(axis=(1, 2)) < 0.1 * np.trace(shapes, axis1=1, axis2=2)).all()
    assert np.abs(cloud.opacities[rows] - source.opacities).max() < 0.01
    assert np.abs(cloud.sh[rows] - source.sh).max() < 0.15


def convert(*words):
    return main(["convert", *map(str, words)])


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_tiles_are_cuts_whose_children_replace_them_exactly(any_tree):
    with open_tiling(any_tree[0], most=any_tree[1]) as tiling:
        parts = list(map(tiling.tree.read_part, range(len(tiling.tree.part_counts))))
        starts, counts = (np.concatenate(column).tolist() for column in list(zip(*parts, strict=True))[1:3])
        sizes = np.concatenate([drawn_sizes(part.cloud.scales, part.cloud.opacities) for part in parts])

        def leaves_under(rows):
            rows = rows.tolist()
            for row in rows:
                rows += range(starts[row], starts[row] + counts[row])
            return sorted(row for row in rows if not counts[row])

        pieces = [tiling.cutter.root()]
        assert leaves_under(pieces[0].rows) == [row for row, count in enumerate(counts) if not count]
        for piece in pieces:
            assert 0 < len(piece.rows) <= any_tree[1]
            assert piece.size == max((sizes[row] for row in piece.rows if counts[row]), default=0)
            if children := tiling.cutter.children(piece):
                assert leaves_under(np.concatenate([child.rows for child in children])) == leaves_under(piece.rows)
                pieces += children
            else:
                assert not any(counts[row] for row in piece.rows)
    assert len(pieces) > 8 and np.median([len(piece.rows) for piece in pieces]) > any_tree[1] / 2


@pytest.mark.parametrize("way", ["written", "served"])
def test_bounds_nest_and_hold_the_splats_and_errors_fall(any_tree, way, out):
    if way == "written":
        write_tileset(any_tree[0], out, most=any_tree[1])
        read = files_in(out.parent).get

    def check(entry, above, error):
        box = np.reshape(entry["boundingVolume"]["box"], (4, 3))
        low, high = box[0] - box[1:].diagonal(), box[0] + box[1:].diagonal()
        assert (low < high).all() and (above[0] <= low + 1e-9).all() and (high - 1e-9 <= above[1]).all()
        assert 0 <= entry["geometricError"] <= error
        uri, children = entry.get("content", {}).get("uri", ""), entry.get("children", [])
        if uri.endswith(".json"):
            children = [json.loads(read(uri))["root"]]
        elif uri:
            cloud = load(read(uri)).reoriented("+z")
            reach = 2.5 * np.sqrt(covariances(cloud).diagonal(axis1=1, axis2=2))
            assert (places(cloud) - reach > low - 1e-3).all() and (places(cloud) + reach < high + 1e-3).all()
            assert len(cloud) == entry["extras"]["splats"]
        assert bool(children) == (entry["geometricError"] > 0)
        return sum(check(child, (low, high), entry["geometricError"]) for child in children) if children else len(cloud)

    with open_tiling(any_tree[0], most=any_tree[1]) as tiling:
        if way == "served":
            read = TilesOnDemand(tiling).file
        index = json.loads(read("tileset.json"))
        assert check(index["root"], (-np.inf, np.inf), index["geometricError"]) == len(load(any_tree[0]))


@pytest.mark.parametrize("place", [None, Place(59.3, 18.1, 30, heading=70), Place(-90, 0, 2800)])
def test_a_tileset_gives_back_the_scan_upright_wherever_it_is_placed(rad, out, place):
    assert write_tileset(rad, out, place=place, most=SMALL).count == 2000
    assert_alike(cloud := load(out), load(rad))
    assert cloud.up == "+z" and cloud.bounds[1, 2] == pytest.approx(2.6, abs=0.1)  # the top of the ring


def test_a_place_has_its_axes_east_north_and_up_and_a_heading_turns_clockwise():
    expected = [[0, 0, 1, EQUATOR + 5], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(Place(0, 0, 5).matrix, expected, atol=1e-9)
    np.testing.assert_allclose(Place(0, 0, 5, heading=90).matrix[:3, 1], (0, 1, 0), atol=1e-9)
    np.testing.assert_allclose(
        Place(45, 90, 0).matrix[:3, 2:].T, [(0, 0.5**0.5, 0.5**0.5), (0, 4517590.9, 4487348.4)], 1e-7, 1e-6
    )


@pytest.mark.parametrize("opacity", [0.4, 1, 3, 40, 1000])
def test_a_merged_splat_covers_as_much_as_its_layers_did(opacity):
    radii = np.linspace(0, 10, 5000)
    width = widened(balls([(0, 0, 0)], (1, 1, 1), 1, opacity))[0, 0]
    layers = 1 - (1 - min(opacity, 1) * np.exp(-(radii**2) / 2)) ** max(opacity, 1)
    assert radii @ (min(opacity, 1) * np.exp(-((radii / width) ** 2) / 2)) == pytest.approx(radii @ layers, rel=0.02)


def test_a_tileset_refines_about_as_its_rad_does(yard, out):
    write_tileset(yard / "yard52k-lod.rad", out, most=1000)
    with open_tree(out) as tiles, open_tree(yard / "yard52k-lod.rad") as splats:
        assert tiles.count == 52000
        for size in 0.3, 0.15, 0.08, 0.001:
            assert 1 <= len(gather(tiles, size)) / len(gather(splats, size)) < 4


def test_splats_streams_written_and_served_tiles(rad, out):
    write_tileset(rad, out, place=Place(10, 20, 30), most=SMALL)
    with serving(rad) as url, App([SplatPlugin("worker")], headless=True, size=(160, 120)) as app:
        look(app, (1, 2, 5), (0, 1, 0))
        pictures = []
        for source in load(rad), out, url:
            entity = app.scene.spawn(Splats(source))
            pictures.append(app.capture().rgb)
            assert bool(entity[Splats].stream) == (len(pictures) > 1)
            entity.destroy()
        assert_alike(load(url), load(rad))
    assert pictures[0].std() > 20 and min(psnr(pictures[0], picture) for picture in pictures[1:]) > 35


def test_convert_takes_any_scan_and_its_changes(yard, out, capsys):
    assert convert(yard / "yard2k.ply", out, "--scale", 2, "--place", 0, 0, 7, "--heading", -90) == 0
    assert_alike(load(out), load(yard / "yard2k.ply").transformed(scale=2))
    assert json.loads(out.read_text())["root"]["transform"] == list(Place(0, 0, 7, -90).matrix.T.flat)
    assert set(files_in(out.parent)) == {"tileset.json", "tile_0.glb"} and list(out.parents[1].iterdir()) == [
        out.parent
    ]
    assert main(["info", str(out), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert (facts["format"], facts["count"], facts["sh_degree"], facts["up"]) == ("3d-tiles", 2000, 3, "+z")


def test_convert_keeps_a_tree_that_it_is_given(rad, out, monkeypatch):
    monkeypatch.delattr("splat_plugin.lod.building._build")
    assert convert(rad, out, "--up", "+x") == 0
    assert_alike(load(out), altered(load(rad), up="+x"))


def test_a_scan_in_map_coordinates_is_brought_to_its_place(tmp_path, out, capsys):
    save(altered(random_cloud(), up="+z", origin=(5e5, 6.6e6, 40)), tmp_path / "far.rad")
    assert convert(tmp_path / "far.rad", out) == 0
    assert "[500000.0, 6600000.0, 40.0] is the origin" in capsys.readouterr().err
    assert np.abs(load(out).bounds).max() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--place", 91, 0, 0], "latitude"), (["--place", 0, 0, "nan"], "finite"), (["--heading", 3], "needs --place")],
)
def test_convert_refuses_a_wrong_place(rad, out, words, cause, capsys):
    assert convert(rad, out, *words) == 1
    assert cause in capsys.readouterr().err and not out.parent.exists()


def test_a_new_tileset_replaces_the_old_one_whole_or_not_at_all(rad, out):
    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_tileset(rad, out, interrupt, most=SMALL)
    assert not out.parent.exists()
    write_tileset(rad, out, most=SMALL)
    (out.parent / "tile_9.glb").write_text("someone else's")
    before = files_in(out.parent)
    with pytest.raises(KeyboardInterrupt):
        write_tileset(rad, out, interrupt, most=2 * SMALL)
    assert convert(rad, out) == 1 and files_in(out.parent) == before
    assert convert(rad, out, "--force") == 0 and len(load(out)) == 2000
    assert set(files_in(out.parent)) == {"tileset.json", "tile_0-1.glb", "tile_9.glb"}


def moved(x, y=0, z=0, scale=1):
    return [scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, scale, 0, x, y, z, 1]


def tile(uri=None, *children, **more):
    content = {"content": {"uri": uri}} if uri else {}
    return {"boundingVolume": CUBE, "geometricError": 4, "children": children} | content | more


@pytest.fixture
def tileset(tmp_path):
    """Writes one beside the files 1.glb to 4.glb, each of one splat that far along x and 1 up."""
    for x in 1, 2, 3, 4:
        save(balls([(x, 1, 0)], (1, 0, 0)), tmp_path / f"{x}{'.spz' * (x % 2)}.glb")
        (tmp_path / f"{x}{'.spz' * (x % 2)}.glb").rename(tmp_path / f"{x}.glb")

    def write(root, name="tileset.json"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"asset": {"version": "1.1"}, "geometricError": 99, "root": root}))
        return path

    return write


def xs(path, size):
    with open_tree(path) as tree:
        return sorted(places(gather(tree, size))[:, 0].round(2))


@pytest.mark.parametrize(
    ("root", "coarse", "fine"),
    [
        (tile("1.glb", tile("2.glb"), tile("3.glb"), refine="REPLACE"), [1], [2, 3]),
        (tile("1.glb", tile("2.glb", tile("3.glb")), refine="ADD"), [1], [1, 2, 3]),
        (tile("1.glb", tile("2.glb", tile("3.glb"), refine="REPLACE"), refine="ADD"), [1], [1, 3]),
        (tile(None, tile("1.glb", tile(None, tile("2.glb"), tile())), tile("4.glb")), [1, 4], [2, 4]),
        (tile(None, tile("%33.glb?v=2"), contents=[{"uri": "1.glb"}, {"uri": "2.glb"}]), [1, 2], [3]),
        (tile("1.glb", tile("2.glb", transform=moved(5)), transform=moved(10, scale=2)), [12], [24]),
        (tile("1.glb", tile("below/more.json", transform=moved(10))), [1], [114]),
        (tile("below/more.json", boundingVolume={"sphere": [0, 0, 0, 200]}), [102], [104]),
    ],
)
def test_other_writers_trees_are_read(tileset, root, coarse, fine):
    tileset(tile("../2.glb", tile("../4.glb"), transform=moved(100)), "below/more.json")
    path = tileset(root)
    assert (xs(path, 5), xs(path, 0.1), sorted(places(load(path))[:, 0].round(2))) == (coarse, fine, fine)


def test_a_region_on_the_globe_is_read_in_a_level_frame_at_its_middle(tileset):
    region = {"region": [np.pi - 1e-6, -1e-6, 1e-6 - np.pi, 1e-6, 0, 4]}  # across the date line
    transform = list(Place(0, 180, 0).matrix.T.flat)
    path = tileset(tile(None, tile("3.glb", transform=transform, boundingVolume=region), boundingVolume=region))
    np.testing.assert_allclose(places(load(path)), [(3, 0, -1)], atol=1e-3)
    with open_tree(path) as tree:
        np.testing.assert_allclose(tree.bounds, [(-6.378, -6.335, -2), (6.378, 6.335, 2)], atol=1e-3)


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (tile("1.glb", implicitTiling={}), "implicit tiling"),
        (tile("crate.glb"), "no splats"),
        (tile("old.b3dm"), "not a glTF of splats"),
        (tile("missing.glb"), "missing.glb cannot be read"),
        (tile("tileset.json"), "leads back"),
        (tile("loop.json"), "leads back"),
        (tile("wide0.json"), "more than the limit"),
        (tile("../1.glb"), "outside its own folder"),
        (tile("%2e%2e/1.glb"), "outside its own folder"),
        (tile("/1.glb"), "outside its own folder"),
        (tile("file:///1.glb"), "not a file in its own folder"),
        (tile("1.glb", extras={"splats": 10**12}), "limit"),
        (tile("1.glb", geometricError=-1), "damaged"),
        (tile("1.glb", boundingVolume={"box": [1e999] * 12}), "damaged"),
        (tile("1.glb", boundingVolume={"box": [1, 2]}), "damaged"),
        (tile("1.glb", boundingVolume={}), "bounding volume"),
        (tile("1.glb", transform=[1, 2]), "damaged"),
        (tile(None, 7), "damaged"),
        (tile(), "has any content"),
    ],
)
def test_a_tileset_that_cannot_be_read_says_why(tileset, tmp_path, root, cause):
    shutil.copy(ROOT / "assets" / "props" / "crate.glb", tmp_path)
    (tmp_path / "old.b3dm").write_bytes(b"b3dm" + bytes(40))
    tileset(tile("tileset.json"), "loop.json")
    for depth in range(9):
        tileset(tile(None, *[tile(f"wide{depth + 1}.json" if depth < 8 else None)] * 20), f"wide{depth}.json")
    path = tileset(root)
    for read in load, lambda path: xs(path, 0.1):
        with pytest.raises(ScanError, match=rf"tileset\.json: .*{cause}"):
            read(path)


def test_the_server_has_the_written_tiles_and_nothing_else(rad, out):
    write_tileset(rad, out, most=SMALL)
    others = "/", f"/{rad.name}", f"/../{rad.name}", str(rad), "/tile_1.glb", "/tile_0_99.glb", "/tile_0_00.glb"
    with serving(rad) as url:
        assert urlsplit(url).hostname == "127.0.0.1"
        for path in sorted(out.parent.glob("*.glb"), reverse=True):
            assert ask(url, f"/{path.name}").body == path.read_bytes()
        assert {
            ask(url, path).status for path in (*others, f"/tile_0{'_0' * 60}.json", f"/tile_0{'_0' * 900}.glb")
        } == {404}


def test_only_local_and_allowed_pages_can_read_the_scan(rad):
    with serving(rad, origins=["https://maps.example"]) as url:
        for origin in "http://localhost:8080", "http://127.0.0.1:3000", "http://[::1]", "https://maps.example":
            assert ask(url, Origin=origin).headers["Access-Control-Allow-Origin"] == origin
        for origin in "https://other.example", "http://localhost.other.example", "null", "":
            response = ask(url, Origin=origin)
            assert response.status == 403 and "Access-Control-Allow-Origin" not in response.headers
        hosts = "localhost:1", "[::1]:1", "other.example:1", "127.0.0.1.other.example", ""
        assert [ask(url, Host=host).status for host in hosts] == [200, 200, 403, 403, 403]
        assert ask(url).headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_serving_starts_on_the_first_chunk_and_outlives_a_missing_one(yard, tmp_path, capsys):
    for name in "yard52k_tiny_split-lod.rad", "yard52k_tiny_split-lod-0.radc":
        shutil.copy(yard / name, tmp_path)
    with serving(tmp_path / "yard52k_tiny_split-lod.rad", most=40_000) as url:
        assert [ask(url, f"/tile_0.{ending}").status for ending in ("glb", "json", "glb")] == [200, 500, 200]
    assert "lod-1.radc cannot be read" in capsys.readouterr().err


def test_the_serve_command(rad, yard, capsys):
    command = [sys.executable, "-m", "splat_plugin", "serve", rad, "--port", "0", "--place", "0", "0", "9"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert json.loads(ask(url).body)["root"]["transform"][12] == EQUATOR + 9
        finally:
            server.terminate()
    assert main(["serve", str(yard / "yard2k.ply"), "--port", "0"]) == 1
    assert "splatwalk lod" in capsys.readouterr().err
