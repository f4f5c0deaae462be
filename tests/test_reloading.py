"""`splatwalk run`, as a process whose game answers questions from its standard input."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import balls, wait_until
from pytest import approx
from test_window import Desk

from splat_plugin import save
from splat_plugin.cli import main

ORACLE = """
import gc, json, select, sys, threading, weakref
import psutil
from engine import Script

notes = {}

class Oracle(Script):
    def __init__(self, names):
        self.names = names

    def update(self, dt):
        if select.select([0], [], [], 0.002)[0]:
            answer = eval(sys.stdin.readline(), globals() | self.names)
            print(json.dumps(answer, default=lambda value: value.tolist()))
"""
HEAD = """\
from oracle import Oracle, notes
from engine import *
from splat_plugin import *
"""
APP = "app = App([SplatPlugin()], headless=True, size=(32, 24)); app.scene.spawn(Oracle(globals()))\n"
FLOOR = "app.scene.spawn(Box((20, 1, 20)), Body(mass=0), position=(0, -0.5, 0))\n"
SCAN = "scan = app.scene.spawn(Splats('floor.ply', background=%s), SplatCollider())\n"


def script(*lines, app=APP, end="app.run()"):
    return HEAD + app + "".join(textwrap.dedent(line).strip("\n") + "\n" for line in (*lines, end))


class Game:
    def __init__(self, folder):
        self.folder, self.path, self.told, self.process = folder / "game", folder / "game/game.py", "", None
        self.folder.mkdir()
        (folder / "oracle.py").write_text(ORACLE)  # outside the game's folder, so it outlasts reloads
        paths = [folder, Path(__file__).parents[1], os.environ.get("PYTHONPATH", folder)]
        self.environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
        self.environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))

    def start(self, source, *arguments):
        if source:
            self.path.write_text(source)
        command = [sys.executable, "-u", "-m", "splat_plugin", "run", "game.py", *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        ignored = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would pass it on
        self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, **pipes)
        signal.signal(signal.SIGINT, ignored)
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        for line in self.process.stderr:
            self.told += line

    def tell(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def ask(self, expression):
        self.tell(expression)
        answer = next((line for line in self.process.stdout if not line.startswith("argv[0]=")), None)
        assert answer, self.told
        return json.loads(answer)

    def hear(self, words):
        wait_until(lambda: words in self.told or self.process.poll() is not None, 30)
        assert words in self.told

    def save(self, source, name="game.py", until="Reloaded"):
        self.told = ""
        (self.folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        self.hear(until)

    def wait(self):
        code = self.process.wait(60)
        self.listener.join()
        return code


@pytest.fixture
def game(tmp_path):
    yield (game := Game(tmp_path))
    if game.process:
        with game.process:
            game.process.kill()
            game.wait()


def save_floor(path, color=(1, 0, 0)):
    x, z = np.mgrid[-2:2:0.08, -2:2:0.08].reshape(2, -1)
    save(balls(np.column_stack([x, 0 * x, z]), color, radius=0.05), path)


def test_a_script_runs_as_python_would_run_it(game):
    source = """
        import pickle, sys
        class Score: pass
        if __name__ == "__main__":
            with App(headless=True, size=(8, 8)) as app:
                app.scene.spawn(Oracle(globals()))
                app.run()
            print("after", sys.argv)
    """
    game.start(script(source, app="", end=""), "-x", "--help", "--", "-5")
    assert game.ask("[__file__, sys.path[0], bool(pickle.dumps(Score()))]") == [str(game.path), str(game.folder), True]
    game.save(game.path.read_text())
    game.ask("app.quit()")
    assert game.process.stdout.read() == "after ['game.py', '-x', '--help', '--', '-5']\n" and game.wait() == 0


def test_the_old_script_unwinds_only_once_the_new_one_works(game):
    def version(number):
        loop = f"""
            try:
                while app.running:
                    app.tick(1 / 60)
            finally:
                notes["ended"] = {number}
            notes["went on"] = True
        """
        return script(f"number, seen = {number}, dict(notes)", end=loop)

    game.start(version(1))
    game.ask("0")
    game.save(version(2))
    assert game.ask("[number, seen, notes]") == [2, {}, {"ended": 1}]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("x = (", "SyntaxError: '(' was never closed"),
        ("app.scene.spawn(Box(colour='red'))", "TypeError"),
        ("app.capture(); app.after(0, lambda: {}['key'])", "KeyError: 'key'"),
        ("raise ValueError('\\udc80 \\0')", "ValueError"),
    ],
)
def test_a_mistake_shows_and_the_old_game_goes_on(game, mistake, words):
    save_floor(game.folder / "floor.ply")
    sight = "app.scene.spawn(Splats('floor.ply'), position=(0, -1, -2)); app.scene.spawn(Box(), position=(0, 0, -4))"
    game.start(script(sight, "number = 1"))
    picture = game.ask("app.capture().rgb")
    game.save(script("app.scene.spawn(Splats('floor.ply')); number = 2", mistake), until=words)
    number, error = game.ask("[number, app.hud.error]")
    assert number == 1 and words in error and "game.py, line 6:" in error and 'game.py", line 6' in game.told
    assert "runner.py" not in game.told
    assert game.ask("app.capture().rgb") == picture and game.ask("app.display.preview(hud=True).any()")
    game.save(script("number = 3"))
    assert game.ask("[number, app.hud.error]") == [3, ""]


def test_an_error_in_play_is_told_once_and_no_key_sticks(game):
    failing = """
        class Failing(Script):
            def update(self, dt):
                raise ValueError(app.time)
        app.on_press("x")(lambda: app.scene.spawn(Failing()).missing)
    """
    game.start(script(failing))
    game.ask("[app.input.press('x'), app.input.release('x')]")
    for _ in range(20):
        error, held = game.ask("[app.hud.error, app.input.held('x')]")
    game.ask("app.quit()")
    assert game.wait() == 0 and game.told.count("Traceback") == 2
    assert "ValueError" in error and "game.py, line 7:" in error and not held


@pytest.mark.parametrize("culprit", ["Failing()", "Body()", "Hinge()"])
def test_what_fails_in_every_frame_holds_up_nothing_else(game, culprit):
    failing = """
        class Failing(Script):
            def fixed_update(self, dt):
                raise ValueError
    """
    game.start(script(failing))
    game.ask(f"[app.scene.spawn({culprit}).name, app.scene.spawn(Sphere(), Body(), name='ball').name]")
    wait_until(lambda: game.ask("app.scene.find('ball').position.y") < -0.1)
    assert game.ask("app.hud.error") and game.told.count("Traceback") == 1


def test_a_first_run_that_fails_waits_and_so_does_a_loop_that_dies(game):
    game.start(script("import rules"))
    game.hear("Waiting")
    game.save("DIVISOR = 1", "rules.py")
    game.ask("setattr(app.camera, 'position', (1, 2, 3))")
    game.save(script(end="app.tick(0); app.tick(0); 1 / 0"), until="Waiting")
    game.save(script())
    assert game.ask("app.camera.position") == [1, 2, 3]


def test_own_modules_are_reloaded_however_they_are_saved(game):
    (game.folder / "parts").mkdir()
    rules = game.folder / "parts/rules.py"
    rules.write_text("NAME = 'one'")
    subprocess.run([sys.executable, "-m", "compileall", "-q", rules], check=True)
    times = rules.stat().st_atime_ns, rules.stat().st_mtime_ns
    game.start(script("from parts import rules"))
    assert game.ask("rules.NAME") == "one"

    (draft := game.folder / "draft").write_text("NAME = 'two'")
    os.utime(draft, ns=times)
    draft.replace(rules)
    game.hear("Reloaded")
    assert game.ask("rules.NAME") == "two"

    game.save("NAME = (", "parts/rules.py", until="SyntaxError")
    assert game.ask("__import__('parts').rules.NAME") == "two" and "rules.py, line 1" in game.ask("app.hud.error")
    game.save(b"\xef\xbb\xbfNAME = '''\xc3\xa9\r\n'''\r\n", "parts/rules.py")
    assert game.ask("rules.NAME") == "é\n"
    game.save(b"# coding: latin-1\n" + script("name = 'é'").encode("latin-1"))
    assert game.ask("name") == "é"

    game.save("", until="before its first frame")
    assert game.ask("name") == "é"


@pytest.mark.parametrize("background", [False, True])
def test_scans_and_colliders_are_kept_until_changed_or_dropped(game, background):
    save_floor(game.folder / "floor.ply")
    source = script(SCAN % background, "app.step()")
    things = "[scan[Splats].cloud, scan[SplatCollider].shape(False).geometry]"
    remember = f"notes.update(old=list(map(weakref.ref, {things})))"
    game.start(source)
    game.ask(remember)
    game.save(source)
    assert game.ask(f"[old() is new for old, new in zip(notes['old'], {things})]") == [True, True]
    save_floor(game.folder / "floor.ply", color=(0, 1, 0))
    game.save(source)
    assert game.ask("scan[Splats].cloud.colors[0]") == approx([0, 1, 0], abs=1e-3)
    assert game.ask("notes['old'][0]() is None")
    game.ask(remember)
    game.save(script())
    assert game.ask("notes['old'][0]() is None")


def test_a_scan_outlasts_the_failure_of_the_script_that_read_it(game):
    save_floor(game.folder / "floor.ply")
    game.start(script(SCAN % False, "import weakref; notes['old'] = weakref.ref(scan[Splats].cloud); 1 / 0"))
    game.hear("Waiting")
    game.save("(", until="SyntaxError")
    game.save(script(SCAN % False))
    assert game.ask("notes['old']() is scan[Splats].cloud")


@pytest.mark.parametrize("step", ["app.step()", ""])
def test_the_player_stays_and_things_put_before_them_do_not_drift(game, step):
    lines = "player = app.scene.spawn(FirstPerson())", step, "ahead = player.position + player.forward"
    pose = "[*player.position, player.yaw, app.camera.pitch]"
    game.start(script(FLOOR, *lines))
    wait_until(lambda: game.ask("player[Character].grounded"))
    ahead, home = game.ask("[ahead, player.position]")
    game.ask("[player[Character].teleport((8, 0, 7)), app.input.move_mouse(300, 100), app.input.press('k')]")
    wait_until(lambda: game.ask("app.camera.pitch"))
    game.ask("setattr(app.input, 'mouse_captured', False)")
    before = game.ask(pose)
    for _ in range(3):
        game.save(script(FLOOR, *lines))
    assert game.ask(pose) == approx(before, abs=1e-3) and before[4] == approx(-12)
    assert game.ask("[ahead, app.input.held('k'), app.input.mouse_captured]") == [ahead, True, False]
    assert game.ask("[player[FirstPerson].respawn(), player.position]")[1] == approx(home, abs=0.05)

    game.ask("player[Character].teleport((8, 0, 7))")
    game.save(script(FLOOR.replace("20", "8"), *lines))
    assert np.abs(game.ask("player.position")).max() < 4  # the floor under them has gone


@pytest.mark.parametrize("control", ["Fly()", "Orbit()"])
def test_the_camera_stays_unless_the_edit_moves_it(game, control):
    source = script("app.camera.position = (0, 0, 5)", f"app.camera.add({control})")
    pose = "[*app.camera.position, *app.camera.forward]"
    game.start(source)
    game.ask("[app.input.press('mouse_left'), app.input.press('w'), app.input.move_mouse(90, 40, scroll=2)]")
    game.ask("app.input.release('w')")
    game.ask("0")
    before = game.ask(pose)
    game.save(source)
    assert game.ask(pose) == approx(before) and before != approx([0, 0, 5, 0, 0, -1])
    game.save(source.replace("(0, 0, 5)", "(0, 0, 9)"))
    assert game.ask(pose) == approx([0, 0, 9, 0, 0, -1])


def test_reloads_leave_nothing_behind(game, route):
    save_floor(game.folder / "floor.ply")
    things = "app.scene.spawn(FirstPerson()); app.scene.spawn(Sphere(), Body(), Hinge(), position=(0, 1, 0))"
    source = script(SCAN % False, things, "app.step()", app=APP.replace("SplatPlugin()", f"SplatPlugin({route!r})"))
    census = """[sum(type(one).__module__ in ("moderngl", "engine.app") for one in gc.get_objects()),
        threading.active_count(), len(psutil.Process().children()), psutil.Process().num_fds(),
        app.physics.bullet.getNumBodies(), app.physics.bullet.client < 2]""".replace("\n", "")
    game.start(source)
    game.ask("0")
    counts = []
    for _ in range(4):
        game.save(source + "(", until="SyntaxError")
        game.save(source)
        counts.append(game.ask(census))
    assert counts[1] == counts[3]


@pytest.mark.parametrize(("ending", "code"), [("app.quit()", 0), ("sys.exit(3)", 3), (None, 130)])
def test_it_ends_cleanly(game, ending, code):
    game.start(script("class Last(Script):\n    def stop(self): print('stopped')", "app.scene.spawn(Last())"))
    game.ask("0")
    game.tell(ending) if ending else game.process.send_signal(signal.SIGINT)
    assert (game.wait(), game.told) == (code, "") and game.process.stdout.read().endswith("stopped\n")


def test_a_missing_script_is_one_line(tmp_path, capsys):
    assert main(["run", str(tmp_path / "gone.py")]) == 1
    assert "gone.py" in capsys.readouterr().err


def test_one_window_shows_errors_and_every_version(game, display):
    def version(color):
        app = APP.replace("headless=True, size=(32, 24)", f"size=(640, 400), title='game', background={color!r}")
        return script("player = app.scene.spawn(FirstPerson())", app=app)

    def has_error_panel():
        return (np.abs(desk.screen() - (140, 10, 10)).max(axis=2) < 15).sum() > 5000

    desk = Desk(display)
    game.environment["DISPLAY"] = display
    game.start("import engine\nengine.Ap()")
    desk.enter("game")
    wait_until(lambda: desk.do("windowsize", desk.window, 790, 590) or has_error_panel())
    game.save(version("blue"))
    wait_until(lambda: game.ask("app.display.size") == [640, 400])
    desk.do("windowsize", desk.window, 700, 500, "keydown", "k", "key", "Escape")
    state = "[app.display.size, app.input.held('k'), app.input.mouse_captured]"
    wait_until(lambda: game.ask(state) == [[700, 500], True, False])

    game.save(version("lime").replace("FirstPerson()", "FirstPerson(sped=3)"), until="TypeError")
    wait_until(has_error_panel)
    assert list(desk.screen()[100, 690]) == [0, 0, 255]
    game.save(version("lime"))
    wait_until(lambda: list(desk.screen()[100, 690]) == [0, 255, 0] and not has_error_panel())
    assert game.ask(state) == [[700, 500], True, False]
    assert desk.do("search", "--onlyvisible", "--name", "game").strip() == desk.window
    desk.do("keyup", "k", "click", 1)
    wait_until(lambda: game.ask(state) == [[700, 500], False, True])
    desk.do("key", "ctrl+q")
    assert game.wait() == 0
