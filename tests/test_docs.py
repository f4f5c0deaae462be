import re
from pathlib import Path

import pytest
from playing import Player, run_script

from engine import App, Button, Sphere

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


EXAMPLES = {
    f"{page.name}-{number}": source for page in PAGES if page != TUTORIAL for number, source in enumerate(blocks(page))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, tmp_path, monkeypatch):
    def play_briefly(app):
        with app:
            app.input.press("mouse_left")
            app.step(0.2)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(App, "run", play_briefly)
    names = {}
    exec(EXAMPLES[name], names)
    assert names["app"].time > 0


@pytest.mark.parametrize("wins", [True, False])
def test_the_tutorial_builds_a_game_that_can_be_played_to_its_end(wins, monkeypatch):
    first, *later = blocks(TUTORIAL)
    names = run_script(monkeypatch, first)
    with names["app"] as app:
        player = Player(app)
        for block in later:
            exec(block, names)
            player.tap("mouse_left")  # the game works after every step
        assert any(Sphere in entity for entity in app.scene) and player.reads("5 to find")
        if wins:
            for spot in names["spots"]:
                player.walk(spot, within=0.4)
            player.wait(lambda: player.reads("You found them all"))
        else:
            app.step(120)
            assert player.reads("Too late")
        player.click(next(widget for widget in app.hud.widgets if isinstance(widget, Button)))
        assert not app.running


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
