import re
from pathlib import Path

import pytest

from engine import App

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": source
    for page in PAGES
    for number, source in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
