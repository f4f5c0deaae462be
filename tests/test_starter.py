import runpy

import pytest
from test_reloading import save_floor

from engine import App, Body, Sphere
from splat_plugin import Splats
from splat_plugin.cli import main


@pytest.fixture
def play(monkeypatch):
    """Runs a script up to `app.run()`, and gives its names. No window opens, as nothing is drawn."""
    apps = []
    monkeypatch.setattr(App, "run", lambda app: apps.append(app))
    yield lambda path: runpy.run_path(str(path))
    for app in apps:
        app.close()


def test_the_starter_game_can_be_won(tmp_path, capsys, play):
    assert main(["new", str(tmp_path / "my game")]) == 0
    assert f"splatwalk run '{tmp_path}/my game/game.py'" in capsys.readouterr().out
    game = play(tmp_path / "my game/game.py")
    app, player, gold = game["app"], game["player"], game["gold"]
    app.step(1)
    boxes = [entity for entity in app.scene if Body in entity]
    assert boxes[-1].position.y - player.position.y > 1 and gold.alive
    app.camera.pitch = -10
    app.input.press("mouse_left")
    app.step(3)
    assert boxes[-1].position.y - player.position.y < 0.8
    assert len([entity for entity in app.scene if Sphere in entity]) == 2
    player.look_at((gold.position.x, player.position.y, gold.position.z))
    app.input.press("w")
    app.step(2)
    assert not gold.alive and "Got it" in game["message"].text


def test_a_scan_is_named_as_text_and_found_from_anywhere(tmp_path, monkeypatch, play):
    scan = tmp_path / """it's \\n "a" scan\n'); é.ply"""
    save_floor(scan)
    monkeypatch.chdir(tmp_path)
    assert main(["new", "game", "--scan", scan.name, "--scale", "1", "--up", "+y"]) == 0
    monkeypatch.chdir(tmp_path / "game")
    assert [entity[Splats].source for entity in play("game.py")["scene"] if Splats in entity] == [scan]


def test_nothing_is_overwritten_and_a_bad_scan_writes_nothing(tmp_path, capsys):
    (tmp_path / "game.py").write_text("mine")
    assert main(["new", str(tmp_path)]) == main(["new", str(tmp_path / "game.py")]) == 1
    assert main(["new", str(tmp_path / "other"), "--scan", str(tmp_path / "gone.ply")]) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert "never overwritten" in capsys.readouterr().err
