"""Real windows, on an X server of the test's own, played with xdotool."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from helpers import start_script, wait_until
from PIL import Image, ImageGrab
from pytest import approx

GAME = """
    import json
    from engine import App, Body, Box, FirstPerson, Script, Sphere
    from splat_plugin import *

    app = App([SplatPlugin()], size=(200, 150), title="game")
    app.scene.spawn(Box((20, 1, 20), "gray"), Body(mass=0), position=(0, -0.5, 0))
    app.scene.spawn(Splats(SplatCloud([(0, 1.6, -40)], [(3, 3, 3)], [(0, 0, 0, 1)], [1], [(1, 0, 0)])))
    player = app.scene.spawn(FirstPerson(), position=(0, 0, 0))
    app.on_press("mouse_left")(lambda: app.scene.spawn(Sphere(0.1), Body(), position=(5, 1, 5)))

    class Report(Script):
        def update(self, dt):
            state = {"z": player.position.z, "yaw": player.yaw, "entities": len(app.scene)}
            state |= {"size": app.display.size, "captured": app.input.mouse_captured}
            if state != getattr(self, "last", None):
                self.last = state
                print(json.dumps(state))

    player.add(Report())
    with App(headless=True, background="lime") as other:
        app.on_press("c")(lambda: print(json.dumps({"other": other.capture((1, 1)).rgb.ravel().tolist()})))
        app.run()
"""


class Desk:
    def __init__(self, display):
        self.display, self.environment = display, os.environ | {"DISPLAY": display}

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60).stdout

    def enter(self, title):
        self.window = wait_until(lambda: self.do("search", "--onlyvisible", "--name", title).strip())
        self.do("windowmove", self.window, 0, 0, "mousemove", 100, 75, "windowfocus", "--sync", self.window)

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display)).astype(int)


@contextmanager
def ending(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def test_a_game_is_played_with_keys_and_mouse(display, tmp_path):
    desk = Desk(display)
    with ending(start_script(tmp_path, GAME, env=desk.environment)) as game:

        def expect(condition):
            states = (json.loads(line) for line in game.stdout if line.startswith("{"))
            return next(state for state in states if condition(state))

        desk.enter("game")
        expect(lambda state: state["captured"])
        desk.do("keydown", "w")
        expect(lambda state: state["z"] < -0.5)
        desk.do("keyup", "w", "click", 1)
        entities = expect(lambda state: state["entities"] == 5)["entities"]

        desk.do("key", "Escape")
        yaw = expect(lambda state: not state["captured"])["yaw"]
        desk.do("mousemove", 30, 30, "click", 1)
        state = expect(lambda state: state["captured"])
        assert (state["entities"], state["yaw"]) == (entities, yaw)  # a free mouse neither steers nor throws

        desk.do("windowsize", desk.window, 1, 1)
        expect(lambda state: state["size"] == [1, 1])
        desk.do("windowsize", desk.window, 700, 300)
        expect(lambda state: state["size"] == [700, 300])
        wait_until(lambda: desk.screen()[290, 480].min() > 100)  # the floor fills the new size
        red = desk.screen()[:300, 250:700] @ (1, -1, 0) > 128
        assert red.any(axis=0).sum() == approx(2 * 1.18 * 3 * 260 / 39, abs=4)  # the splat has its true width
        assert desk.screen()[5:25, 5:120].min(axis=2).max() > 200  # the HUD's letters

        desk.do("key", "c", "key", "F12")
        assert expect(lambda state: "other" in state)["other"] == [0, 255, 0]
        shot = next(line for line in game.stdout if line.startswith("Saved")).split(maxsplit=1)[1].strip()
        assert np.asarray(Image.open(shot)).shape == (300, 700, 3)

        for _ in range(3):
            desk.do("mousemove_relative", 40, 0)
        expect(lambda state: state["yaw"] < yaw - 4)
        desk.do("key", "F11")
        expect(lambda state: state["size"] == [800, 600])
        desk.do("key", "ctrl+q")
        assert game.wait(60) == 0


def test_a_button_takes_its_click_and_f1_leaves_it(display, tmp_path):
    game = """
        from engine import App, Button, FirstPerson

        app = App(size=(400, 300), title="game")
        app.scene.spawn(FirstPerson())
        button = app.hud.add(Button("Play", backing="red"))
        for key in "mouse_left", "escape", "f1":
            app.on_press(key)(lambda key: print(key, app.input.mouse_captured))
        button.on_click(lambda: print("button", app.input.mouse_captured))
        app.run()
    """
    desk = Desk(display)
    with ending(start_script(tmp_path, game, env=desk.environment)) as game:

        def answer(*words):
            desk.do(*words)
            return game.stdout.readline().strip()

        desk.enter("game")
        wait_until(lambda: list(desk.screen()[135, 200]) == [255, 0, 0] and desk.screen()[:30, :100].any())
        assert answer("click", 1) == "mouse_left True"
        assert answer("key", "Escape") == "escape False"
        assert answer("mousemove", 201, 151, "click", 1) == "button False"
        assert answer("key", "F1") == "f1 False"
        wait_until(lambda: not desk.screen()[:30, :100].any())
        assert list(desk.screen()[135, 200]) == [255, 64, 64]


@pytest.mark.parametrize(
    "command",
    [
        ["-m", "splat_plugin", "walk", "--size", "320", "240"],
        ["-m", "splat_plugin", "view", Path(__file__).parents[1] / "assets/house.sog", "--size", "320", "240"],
        *([path] for path in sorted((Path(__file__).parents[1] / "demos").glob("*.py")) if path.stem != "robot"),
    ],
    ids=lambda command: str(command[min(2, len(command) - 1)]).rsplit("/")[-1],
)
def test_commands_and_demos_show_the_house_on_gl_41(display, tmp_path, command):
    desk = Desk(display)
    environment = desk.environment | {"MESA_GL_VERSION_OVERRIDE": "4.1", "MESA_GLSL_VERSION_OVERRIDE": "410"}
    with ending(
        subprocess.Popen([sys.executable, *command], env=environment, cwd=tmp_path, stderr=subprocess.PIPE)
    ) as game:
        desk.enter("Splatwalk|Walkthrough")
        wait_until(lambda: len(np.unique(desk.screen() @ (65536, 256, 1))) > 3000)
        desk.do("click", 1, "key", "ctrl+q")
        assert (game.wait(60), game.stderr.read()) == (0, b"")


def test_each_route_reaches_the_window_and_f3_adds_the_stats(display, tmp_path, route):
    game = f"""
        import json, time
        from PIL import ImageGrab
        from engine import App, hud
        from splat_plugin import SplatCloud, SplatPlugin, Splats

        hud.REFRESH_SECONDS = 0
        with App([SplatPlugin({route!r})], size=(800, 600), background="blue") as app:
            app.scene.spawn(Splats(SplatCloud([(0.6, 0.6, -2)], [(0.3, 0.3, 0.3)], [(0, 0, 0, 1)], [9], [(1, 0, 0)])))
            texts = []
            for _ in range(2):
                app.tick(0)
                texts.append(app.hud.panels()[0])
                app.input.press("f3")
            time.sleep(0.2)
            screen = ImageGrab.grab(xdisplay={display!r})
            print(json.dumps([*texts, screen.getpixel((556, 144)), screen.getpixel((400, 550))]))
    """
    out, _ = start_script(tmp_path, game, env=os.environ | {"DISPLAY": display}).communicate(timeout=60)
    brief, detailed, splat, background = json.loads(out)
    assert f"1 in view, by {route}" in brief and "memory for" not in brief
    assert "blend: " in detailed and "splats in view: 1" in detailed and "memory for splats: " in detailed
    assert splat == approx([255, 0, 0], abs=2) and background == [0, 0, 255]
