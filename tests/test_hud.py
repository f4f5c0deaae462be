"""Widgets and labels, judged by the pixels of a preview."""

import gc
from itertools import islice, permutations

import numpy as np
import pymupdf_fonts
import pytest
from helpers import balls
from PIL import Image, ImageDraw, features
from pytest import approx

from engine import App, Body, Box, Button, Camera, Collider, Crosshair, Icon, Label, Text, widgets
from splat_plugin import Splats

RED = np.full((10, 20, 3), (255, 0, 0), np.uint8)


@pytest.fixture
def app():
    with App(headless=True, size=(320, 200)) as app:
        app.hud.controls.clear()
        yield app


def picture(app):
    return app.display.preview(hud=True).astype(int)


def box(app):
    """Left, top, right and bottom of all that is red."""
    rows, columns = np.nonzero(picture(app) @ (1, -1, 0) > 128)
    return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None


def click(app, pixel):
    app.input.mouse_position = pixel
    app.input.press("mouse_left")
    app.input.release("mouse_left")
    app.step()


@pytest.mark.parametrize(
    ("anchor", "offset", "density", "expected"),
    [
        ("top_left", (0, 0), 1, (7, 7, 27, 17)),
        ("bottom_right", (-3, -5), 1, (290, 178, 310, 188)),
        ((0.5, 0.5), (0, 0), 1, (150, 95, 170, 105)),
        ("top_left", (5, 0), 2, (24, 14, 64, 34)),
    ],
)
def test_a_widget_is_placed_in_points(app, monkeypatch, anchor, offset, density, expected):
    monkeypatch.setattr(type(app.display), "density", density)
    app.hud.add(Icon(RED, anchor, offset))
    assert box(app) == expected


def test_the_hud_lies_over_splats_and_is_in_no_capture(splat_app):
    splat_app.scene.spawn(Splats(balls([(0, 0, -2)], (0, 0, 1), radius=5)))
    splat_app.hud.controls.clear()
    splat_app.hud.add(Icon(RED, "center", color=(1, 1, 1, 0.5)))
    assert picture(splat_app)[36, 48] == approx([128, 0, 127], abs=3)
    assert splat_app.display.preview()[..., 0].max() == splat_app.capture().rgb[..., 0].max() == 0


def test_widgets_are_changed_hidden_and_removed(app):
    text = app.hud.add(Text(7, color="red"))
    short = box(app)
    text.text = "77777"
    assert box(app)[2] - box(app)[0] > 4 * (short[2] - short[0])
    text.visible = False
    assert box(app) is None
    text.visible = True
    app.hud.remove(text)
    assert box(app) is None
    entity = app.scene.spawn(Crosshair(16, "red"))
    assert box(app) == (152, 92, 168, 108)
    entity.destroy()
    assert box(app) is None and app.hud.widgets == ()


def test_an_icon_keeps_its_alpha_and_its_way_up(app, tmp_path, monkeypatch):
    pixels = np.full((8, 8, 4), (0, 255, 0, 0), np.uint8)
    pixels[:4] = 255, 0, 0, 255
    Image.fromarray(pixels).save(tmp_path / "key.png")
    monkeypatch.chdir(tmp_path)
    icon = app.hud.add(Icon("key.png", "top_left", size=40))
    assert icon.picture == tmp_path / "key.png"
    assert box(app) == (7, 7, 47, 27) and picture(app)[..., 1].max() == 0
    icon.picture = RED.transpose(1, 0, 2)
    assert box(app) == (7, 7, 27, 47)


def test_the_default_font_has_eight_scripts(app):
    text, letters, seen = app.hud.add(Text()), "\uffffeéłőệßλΩжЯї€שعकกბ", set()
    for text.text in letters:
        seen.add(picture(app).tobytes())
    assert len(seen) == len(letters)


def test_a_font_is_set_for_a_widget_or_for_all(app, tmp_path):
    italic = tmp_path / "italic.ttf"
    italic.write_bytes(pymupdf_fonts.myfont("figit"))
    text = app.hud.add(Text("fancy"))
    upright, app.hud.font = picture(app), italic
    slanted, app.hud.font, text.font = picture(app), None, italic
    assert (slanted != upright).any() and (picture(app) == slanted).all()


def test_hebrew_starts_from_the_right(app):
    app.hud.add(Text("ם" * 12 + "\nם.", color="red"))
    left, top, right, bottom = box(app)
    last_line = picture(app)[(top + bottom) // 2 : bottom, :, 0] > 128
    heights = last_line.sum(axis=0)[last_line.any(axis=0)]
    assert np.flatnonzero(last_line.any(axis=0))[0] > (left + right) / 2
    assert (heights[:2].max() < heights[-2:].max()) == features.check("raqm")  # the full stop is on the left


@pytest.mark.parametrize("text", ["some words " * 5, "x" * 50, "word\r\n" * 600, "é" * 4000])
def test_long_text_wraps_and_stays_in_the_window(app, text):
    app.hud.add(Text(text, "top_left", color="red", width=150))
    left, top, right, bottom = box(app)
    assert left > 7 and right <= 157 and top + 60 < bottom <= 193


def test_wrapping_loses_no_word(app, monkeypatch):
    lines = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda self, corner, line, *_, **__: lines.append(line))
    app.hud.add(Text(sentence := "The key is under the third flower pot", width=150))
    picture(app)
    assert len(lines) > 2 and " ".join(lines) == sentence


def test_text_is_set_only_when_it_changes_and_leaks_nothing(app, monkeypatch):
    calls, typeset = [], widgets.typeset
    monkeypatch.setattr(widgets, "typeset", lambda *arguments: calls.append(1) or typeset(*arguments))
    score, memory = app.hud.add(Text()), set()
    for score.text in map("".join, islice(permutations("12345"), 40)):
        for score.color, score.offset in ("red", (0, 0)), ("blue", (5, 5)):
            picture(app)
        memory.add(app.stats.memory["the HUD"])
    assert len(calls) == 40 and max(memory) < 2 * min(memory)
    app.hud.remove(score)
    picture(app)
    gc.collect()
    assert "the HUD" not in app.stats.memory


def test_a_button_lights_up_and_keeps_its_click_from_the_game(app):
    heard = []
    under, button = app.hud.add(Button("Below")), app.hud.add(Button("Play"))
    under.on_click(lambda: heard.append("under"))
    button.on_click(lambda which: heard.append(which.text))
    app.on_press("throw")(lambda: heard.append("throw"))
    app.on_release("mouse_left")(lambda: heard.append("up"))
    plain, middle = picture(app), app.hud.middle_of(button)
    click(app, middle)
    assert heard == ["Play"] and not app.input.pressed("mouse_left")
    assert picture(app).sum() > plain.sum()
    click(app, (3, 3))
    button.visible = False
    click(app, middle)
    app.input.mouse_captured = True
    click(app, middle)
    assert heard == ["Play", "throw", "up", "under", "throw", "up"]


def test_a_click_is_awaited_and_its_handler_outlives_the_button(app):
    button, never, title = app.hud.add(Button("Go")), app.hud.add(Button("No", "left")), app.hud.add(Text("Hello"))

    async def wait_for(which):
        return await which.on_click()

    @button.on_click
    async def fade():
        app.hud.remove(button)
        app.hud.remove(never)
        await title.animate(color=(1, 1, 1, 0), seconds=0.1)

    other = app.hud.add(Button("Other", "bottom"))
    answered, abandoned = app.start(wait_for(other)), app.start(wait_for(never))
    other.click()
    app.hud.remove(other)
    click(app, app.hud.middle_of(button))
    assert answered.result is other and abandoned.cancelled and picture(app).any()
    app.step(0.2)
    assert not picture(app).any()


def test_hiding_the_help_spares_the_games_own(app):
    app.hud.add(Icon(RED))
    app.hud.center = "+"
    own = picture(app)
    app.hud.text, app.hud.controls["W"] = "mine", "walk"
    app.hud.count_frame([], app.display.stats)
    assert app.hud.panels() == ["starting\nmine", "W: walk", "+"]
    helped, app.hud.figures = picture(app), False
    app.hud.count_frame([], app.display.stats)
    assert app.hud.panels()[0] == "mine" and (picture(app) == helped).all() and (helped != own).any()
    app.hud.visible = False
    assert (picture(app) == own).all() and own[100, 160].any()


def test_an_error_of_any_length_covers_everything(app):
    app.hud.add(Icon(RED, "center", size=400, color="black"))
    app.hud.visible, app.hud.error = False, "Traceback \udc80\0\n" * 100_000
    assert np.median(picture(app)[60:140, 130:190], axis=(0, 1)) == approx([135, 10, 10], abs=3)
    assert picture(app).min(axis=2).max() > 200
    app.hud.error = ""
    assert not picture(app).any()


def test_a_label_stands_on_its_entity_while_that_is_in_sight(app):
    label = Label("Mug", above=0.5, distance=10, backing="red")
    mug = app.scene.spawn(label, Box(1), Body(mass=0), position=(1, -0.5, -4))
    left, _, right, bottom = box(app)
    assert ((left + right) / 2, bottom) == approx((160 + app.camera[Camera].focal_length(200) / 4, 100), abs=1)
    for mug.position in (-1, -0.5, 4), (0, 0, -10.5), (0, -0.5, 0):
        assert box(app) is None
    mug.position = 0, 0, -4
    wall = app.scene.spawn(Box((4, 4, 0.1)), Body(mass=0), position=(0, 0, -2))
    assert box(app) is None
    label.through_walls = True
    assert box(app)
    label.through_walls, wall.position = False, (0, 0, -3.9)  # as thick as a scan's collider
    assert box(app)


def test_a_label_is_drawn_between_steps_as_its_body_is(app):
    app.scene.spawn(Label("o", backing="red"), Box(0.01), Body(velocity=(12, 0, 0)), position=(0, 0, -2))
    app.tick(1 / 60)
    first = box(app)[0]
    app.tick(0.5 / 60)
    assert box(app)[0] - first == approx(0.1 / 2 * app.camera[Camera].focal_length(200), abs=1)


def test_a_label_waits_for_no_collider(app):
    class Slow(Collider):
        def ready(self, moving):
            return False

        def shape(self, moving):
            raise AssertionError("this would wait")

    app.scene.spawn(Slow(), Label("Hall", backing="red"), position=(0, 0, -3))
    assert box(app)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Text("x" * 4001), "4,000 characters"),
        (lambda: Text(anchor="middle"), "top_left"),
        (lambda: Text(offset=(0, np.nan)), "two finite"),
        (lambda: Text(size=1e6), "512 points"),
        (lambda: Text(align="up"), "left, center"),
        (lambda: Text(font=__file__), "TrueType"),
        (lambda: Text(font="missing.ttf"), "missing.ttf"),
        (lambda: App(headless=True).hud.add("text"), "not a widget"),
        (lambda: App(headless=True).hud.add(Label("x")), "on an entity"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        make()


def test_a_frame_shows_itself_in_jupyter(app, tmp_path):
    app.scene.spawn(Box(1, "teal"), position=(0, 1, -3))
    frame = app.capture()
    (tmp_path / "shown").write_bytes(frame._repr_png_())
    with Image.open(tmp_path / "shown", formats=["PNG"]) as shown:
        assert np.array_equal(shown, frame.rgb) and repr(frame) == "<Frame 320 x 200>"
