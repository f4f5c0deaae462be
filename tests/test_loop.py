import cProfile
import pstats
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import App, Body, Box, Plugin, Script, ScriptError, Sphere, Trigger


@dataclass
class Diary(Script):
    entries: list

    def start(self):
        self.entries.append("start")

    def fixed_update(self, dt):
        self.entries.append("fixed")

    def update(self, dt):
        self.entries.append("update")

    def stop(self):
        self.entries.append("stop")


def test_the_order_of_a_frame():
    entries = []

    class System(Plugin):
        def update(self, dt):
            entries.append("plugin")

        def prepare(self, view):
            entries.append("draw")
            return False

    with App([System()], headless=True, size=(8, 8)) as app:
        app.scene.spawn(Diary(entries))
        app.on_press("w")(lambda: entries.append("key"))
        app.input.press("w")
        app.tick(2 / 60)
    assert entries == ["key", "start", "fixed", "fixed", "update", "plugin", "draw", "stop"]


def test_step_is_the_same_however_it_is_cut_up():
    def play(pieces):
        with App(headless=True) as app:
            add_floor(app)
            random = np.random.default_rng(0)
            for kind in [Box, Sphere] * 8:
                app.scene.spawn(kind(0.3), Body(bounce=0.5), position=random.uniform(0.5, 2.5, 3))
            for seconds in pieces:
                app.step(seconds)
                if len(pieces) > 1:
                    list(app.scene)[-1].position  # noqa: B018
            return app.time, [entity.world_matrix.tolist() for entity in app.scene]

    assert play([1.5]) == play([1.5]) == play([0.01] * 150)


def test_a_stall_is_not_caught_up(app):
    entries = []
    app.scene.spawn(Diary(entries))
    app.tick(30)
    app.tick(0)
    assert entries.count("fixed") == 15


def test_frames_between_steps_draw_poses_between_them(app):
    app.physics.gravity = (0, 0, 0)
    ball = app.scene.spawn(Sphere(), Body(velocity=(6, 0, 0)))
    rider = app.scene.spawn(parent=ball)
    drawn = []
    for _ in range(20):
        app.tick(1 / 144)
        drawn.append(app.scene.transforms.drawn[rider.slot, 0, 3])
    assert np.diff(drawn[3:]) == approx(6 / 144)
    app.capture()
    assert app.scene.transforms.drawn[rider.slot, 0, 3] == ball.position.x


def test_idle_entities_cost_no_calls():
    def calls(count):
        with App(headless=True, size=(8, 8)) as app:
            add_floor(app)
            for index in range(count):
                app.scene.spawn(Box(0.2), Body(mass=index % 2), Trigger(0.1), Script(), position=(index / 4, 0.1, 0))
            for _ in range(30):
                app.tick(0.2)
            with cProfile.Profile() as profile:
                app.tick(1 / 60)
            return pstats.Stats(profile).total_calls

    assert calls(60) == calls(4)


def test_a_script_may_destroy_another_in_mid_frame(app):
    class Killer(Script):
        def update(self, dt):
            victim.destroy()

    entries = []
    app.scene.spawn(Killer())
    victim = app.scene.spawn(Diary(entries))
    app.step(0.1)
    assert entries == ["start", "fixed", "stop"]


def test_an_error_names_the_entity_and_the_line_and_closes_the_app():
    class Faulty(Script):
        def update(self, dt):
            self.entity.position = "north"

    entries, app = [], App(headless=True, size=(8, 8))
    app.scene.spawn(Diary(entries))
    app.scene.spawn(Faulty(), name="lamp")
    line = Faulty.update.__code__.co_firstlineno + 1
    with pytest.raises(ScriptError, match=rf"Faulty.update of <Entity 'lamp'> .*test_loop.py, line {line}: ValueError"):
        app.run()
    assert entries[-1] == "stop"
    with pytest.raises(RuntimeError, match="closed"):
        app.step()


def test_an_error_in_a_handler_names_it(app):
    @app.on_press("space")
    def leap():
        raise KeyError("x")

    app.input.press("space")
    with pytest.raises(ScriptError, match=r"leap, handling 'space', failed at .*test_loop.py"):
        app.step()


@pytest.mark.parametrize("how", ["quit", "close"])
def test_a_script_can_end_the_game(how):
    class Ender(Script):
        def fixed_update(self, dt):
            getattr(self.app, how)()

    app = App(headless=True, size=(8, 8))
    app.scene.spawn(Ender(), Box(), Body())
    app.run()
    assert 0 < app.time < 1


def test_keys_actions_and_taps(app):
    heard = []
    app.input.bind("fire", "f", "mouse_left")
    app.on_press("fire")(lambda key: heard.append(key))
    app.on_release("f")(lambda mark="up": heard.append(mark))
    app.input.press("f")
    app.input.release("f")
    app.input.press("mouse_left")
    app.step()
    assert heard == ["f", "up", "mouse_left"]
    assert app.input.pressed("f") and not app.input.held("f") and app.input.held("fire")
    assert app.input.released("f") and not app.input.released("mouse_left")
    app.step()
    assert not app.input.pressed("fire") and not app.input.released("f")
    with pytest.raises(ValueError, match="no key or action"):
        app.on_press("Space")


def test_closing_ends_a_long_step(app):
    class Closer(Script):
        def update(self, dt):
            self.app.close()

    app.scene.spawn(Closer())
    app.step(1)
    assert app.time == approx(1 / 60) and not app.running


def test_an_entity_is_destroyed_whole_even_if_a_script_fails_to_stop(app):
    class Stubborn(Script):
        def stop(self):
            raise OSError

    entity = app.scene.spawn(Box(), Stubborn(), position=(0, 0, -2))
    app.step()
    with pytest.raises(ScriptError, match=r"Stubborn\.stop"):
        entity.destroy()
    assert len(app.scene) == 1 and not app.capture().rgb.any()
