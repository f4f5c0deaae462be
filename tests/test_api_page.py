import runpy
from pathlib import Path

import pytest

import engine
import splat_plugin


@pytest.fixture(scope="module")
def maker():
    return runpy.run_path(str(Path(__file__).parents[1] / "docs/make_api.py"))


def test_the_page_is_current(maker):
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "run python docs/make_api.py"


def test_every_public_class_has_a_docstring(maker):
    assert maker["undocumented_classes"]() == []


def test_it_has_every_name_and_no_internals(maker):
    page = maker["page"]()
    assert all(f"\n### {name}\n" in page for name in (*engine.__all__, *splat_plugin.__all__))
    for part in "`FirstPerson(speed: float = 2.5)`", "- `up` (setting)", "- `time`: Seconds of game", "- `held(name":
        assert part in page
    assert "begin_frame" not in page and "- `_" not in page and "```" not in page
