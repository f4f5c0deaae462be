"""Sounds, judged by the samples that a device would be given."""

import gc
import sys
import weakref

import miniaudio
import numpy as np
import psutil
import pytest
from helpers import start_script, wait_until
from pytest import approx
from scipy.io import wavfile

from engine import App, Sound
from engine.clips import RATE
from engine.mixer import MOST_VOICES, Mixer

STEADY = np.full(RATE, 0.5)


@pytest.fixture
def app(monkeypatch):
    """Not headless, but it draws nothing, and so has no window. `hear` takes the place of its device."""
    with App() as app:
        monkeypatch.setattr(Mixer, "connect", lambda mixer: setattr(app, "hear", mixer.mix) or (lambda: None))
        yield app


@pytest.fixture
def beep(tmp_path):
    """Half a second of 441 Hz."""
    wavfile.write(path := tmp_path / "bëep 1.WAV", 22050, (16384 * np.sin(np.arange(11025) * np.pi / 25)).astype("i2"))
    return path


def settled(app):
    app.step()
    return app.hear(960)[-1]


def test_a_sound_is_panned_and_fades_with_distance(app):
    radio = app.scene.spawn(Sound(STEADY, loop=True, near=2, far=20))
    for radio.position, loudness in ((0, 0, -1), 1), ((0, 0, 8), 0.25), ((0, 17.5, 0), 1 / 17.5), ((0, 0, 21), 0):
        assert settled(app) == approx([0.5 * loudness / 2**0.5] * 2, abs=1e-6)
    radio.position = 2, 0, 0
    left, right = settled(app)
    assert right > 5 * left > 0 and np.hypot(left, right) == approx(0.5)
    app.camera.yaw, app.camera.scale, app.audio.volume = 180, 3, 0.5
    assert settled(app) == approx([right / 2, left / 2])


@pytest.mark.parametrize("block", [64, 960])
def test_changes_of_gain_do_not_click(app, block):
    radio = app.scene.spawn(sound := Sound(STEADY, loop=True), position=(1, 0, 0))
    heard = [app.hear(block)]
    for change in lambda: setattr(radio, "position", (-1, 0, 0)), lambda: setattr(sound, "volume", 2), sound.stop:
        change()
        app.step()
        heard += [app.hear(block) for _ in range(4800 // block)]
    heard = np.vstack(heard)
    assert np.abs(np.diff(heard, axis=0)).max() < 0.003 and heard.max() > 0.98 and not heard[-1].any()


def test_music_keeps_its_channels_and_loops_without_a_seam(app):
    samples = np.random.default_rng(0).uniform(-1, 1, (700, 2))
    app.camera.position = 100, 0, 0
    app.audio.play(samples, 0.5, loop=True).play()
    assert np.vstack([app.hear(1050), app.hear(1050)]) == approx(np.tile(samples, (3, 1)) / 2, abs=1e-6)


def test_shots_overlap_and_ring_out_after_their_entity(app):
    coin = app.scene.spawn(shot := Sound(np.full(200, 8192, np.int16), positional=False), Drone(STEADY, 0, loop=True))
    drone = coin[Drone]
    shot.play()
    app.hear(100)
    shot.play(volume=2)
    coin.destroy()
    assert shot.playing and not drone.playing
    assert app.hear(300)[:, 0] == approx(np.repeat([0.75, 0.5, 0], 100))


class Drone(Sound):
    pass


def test_a_flood_of_shots_is_bounded_and_clipped(app):
    shot = app.audio.play(STEADY, 0.01)
    for _ in range(200):
        shot.play()
    assert app.hear(10) == approx(0.005 * MOST_VOICES, rel=1e-4)
    shot.volume = 1
    assert settled(app) == approx(1)


def test_a_file_plays_at_its_pitch_and_copies_share_it(app, beep, monkeypatch):
    monkeypatch.chdir(beep.parent)
    first, second = Sound(beep.name, autoplay=True, pitch=2), Sound(beep)
    assert first.source == beep and first.seconds == approx(0.5, abs=0.001) and first._clip is second._clip
    entity, clip = app.scene.spawn(first), weakref.ref(first._clip)
    heard = app.hear(RATE)[:, 0]
    assert np.abs(np.fft.rfft(heard)).argmax() == 882 and heard.max() == approx(0.5 / 2**0.5, abs=0.01)
    entity.destroy()
    app.step(0.3)
    del first, second, entity
    gc.collect()
    assert clip() is None


def test_a_headless_app_keeps_time_in_silence(beep, capfd, monkeypatch):
    monkeypatch.delattr(miniaudio, "PlaybackDevice")
    with App(headless=True) as app:
        shot, loop = app.audio.play(beep), app.audio.play(beep, loop=True)
        app.step(0.45)
        assert app.audio.sounds == (shot, loop)
        app.step(0.9)
        loop.loop = False  # it ends with this round
        app.step(0.1)
        assert app.audio.sounds == (loop,)
        app.step(0.1)
        assert not loop.playing
        loop.play()
    assert not loop.playing and capfd.readouterr() == ("", "")


def test_without_the_extra_a_game_runs_and_says_so_once(beep, capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "miniaudio", None)
    with App() as app:
        sounds = [app.audio.play(beep), app.audio.play(beep, loop=True), app.audio.play(STEADY)]
        app.step(0.1)
        assert [sound.playing for sound in sounds] == [False, True, True]
    assert capfd.readouterr().out.count("splatwalk[sound]") == 1


def only_backend(monkeypatch, backend):
    device = miniaudio.PlaybackDevice
    monkeypatch.setattr(miniaudio, "PlaybackDevice", lambda *settings, backends: device(*settings, backends=[backend]))


def test_the_device_starts_with_the_first_sound_and_ends_with_the_app(monkeypatch):
    only_backend(monkeypatch, miniaudio.Backend.NULL)
    blocks, mix = [], Mixer.mix
    monkeypatch.setattr(Mixer, "mix", lambda mixer, count: blocks.append(mix(mixer, count)) or blocks[-1])
    before = {thread.id for thread in psutil.Process().threads()}

    def new_threads():
        return {thread.id for thread in psutil.Process().threads()} - before

    with App() as app:
        app.scene.spawn(sound := Sound(STEADY, positional=False))
        app.step()
        assert not new_threads()
        sound.play()
        wait_until(lambda: any((block == 0.5).all() for block in blocks))
        assert new_threads()
    wait_until(lambda: not new_threads())


@pytest.mark.skipif(sys.platform != "linux", reason="ALSA")
@pytest.mark.parametrize("backend", ["ALSA", "NULL"])
def test_no_device_and_no_closing_make_no_noise(tmp_path, backend):
    (tmp_path / "no-cards.conf").write_text("")
    game = f"""
        import os, miniaudio, numpy
        from engine import App

        os.environ["ALSA_CONFIG_PATH"] = os.path.abspath("no-cards.conf")
        device = miniaudio.PlaybackDevice
        miniaudio.PlaybackDevice = lambda *settings, backends: device(*settings, backends=[miniaudio.Backend.{backend}])
        print(App().audio.play(numpy.ones(9), loop=True).playing)
    """
    with start_script(tmp_path, game, stderr=-1) as process:
        assert (*process.communicate(timeout=60), process.returncode) == ("True\n", "", 0)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (__file__, "not a sound"),
        ("missing.ogg", "missing.ogg"),
        (np.zeros((2, 100)), "shape"),
        (np.zeros(0), "shape"),
        (np.array([np.nan]), "finite"),
        (np.zeros(9, int), "int16"),
    ],
)
def test_what_is_no_sound_is_refused(source, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Sound(source)
