import ast
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import engine
from splat_plugin import HOUSE
from splat_plugin.cli import main

ROOT = Path(__file__).parents[1]
VIEWS = {"width": 32, "height": 18, "fov_y": 60, "near": 0.05}
VIEWS["views"] = [{"eye": [0, -1.6, 5], "target": [x, -1, 0], "up": [0, -1, 0]} for x in (0, 9)]


def test_info(shared, capsys):
    assert main(["info", str(shared / "scans/playbot"), "--level", "2", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["format"], facts["sh_degree"], facts["up"]) == ("streamed-sog", 2, "-y")
    assert facts["count"] == facts["levels"][2] < facts["levels"][0] == 500_000
    assert np.less(facts["bounds"]["min"], facts["bounds"]["max"]).all()


@pytest.mark.parametrize("command", ["info", "walk", "view"])
def test_a_bad_scan_is_one_line_and_a_failure(tmp_path, command):
    (tmp_path / "flat.ply").write_text("ply\nformat ascii 1.0\n")
    arguments = [sys.executable, "-m", "splat_plugin", command, "flat.ply"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert "flat.ply: its header has no end" in result.stderr


def test_render_times_each_view(tmp_path, capsys):
    (tmp_path / "views.json").write_text(json.dumps(VIEWS), "utf-8-sig")
    assert main(["render", str(HOUSE), "--views", str(tmp_path / "views.json"), "--out", str(tmp_path), "--time"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert len(figures["frame_ms"]) == len(figures["sort_ms"]) == 2 and figures["first_picture_ms"] > 0
    assert np.asarray(Image.open(tmp_path / "1.png")).std() > 10


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"views": [{"eye": [0, 0, 0]}]}, "lacks the entry 'target'"),
        ({"fov_y": "wide"}, "not a views"),
        ({"width": 0}, "size"),
    ],
)
def test_a_bad_views_file_is_named(tmp_path, capsys, changes, cause):
    (tmp_path / "views.json").write_text(json.dumps(VIEWS | changes))
    assert main(["render", str(HOUSE), "--views", str(tmp_path / "views.json"), "--out", str(tmp_path)]) == 1
    message = capsys.readouterr().err
    assert "views.json: " in message and cause in message


def test_with_no_display_the_walk_is_a_tour_that_overwrites_nothing(tmp_path, monkeypatch, capsys):
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tour").mkdir()
    assert main(["walk", "--up", "-y", "--size", "64", "36"]) == 0
    assert str(tmp_path / "tour-1") in capsys.readouterr().out
    pictures = np.array([Image.open(path).convert("RGB") for path in (tmp_path / "tour-1").glob("?.png")])
    blueness = pictures.mean(axis=(0, 2)) @ (-1, 0, 1)
    assert len(pictures) == 8 and blueness[0] > blueness[-1] + 20  # sky above, and tiles below


def test_the_built_in_scene_is_small():
    with zipfile.ZipFile(HOUSE) as archive:
        assert HOUSE.stat().st_size < 5e6 and json.loads(archive.read("meta.json"))["shN"]["bands"] >= 1


def test_imports_run_one_way_and_only_to_public_names():
    def imports(package):
        nodes = [node for path in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
        return {(node.module, name.name) for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names}

    assert not [module for module, _ in imports("engine") if module.startswith("splat_plugin")]
    used = {(module, name) for module, name in imports("splat_plugin") if module.startswith("engine")}
    assert used and used <= {("engine", name) for name in engine.__all__}
