import asyncio
import cProfile
import gc
import pstats
import weakref

import numpy as np
import pytest
from helpers import add_floor
from pytest import approx

from engine import App, Body, Box, Camera, Character, Script, ScriptError, Sphere, Text, Trigger
from engine.events import Event


async def guarded(awaitable, log):
    try:
        log.append(await awaitable)
    finally:
        log.append("finally")


def tap(app, key):
    app.input.press(key)
    app.input.release(key)
    app.step()


def test_a_trigger_opens_a_door_that_pushes_a_crate(app):
    add_floor(app)
    mug = app.scene.spawn(Trigger(radius=0.6), position=(-2, 0.8, 0))
    door = app.scene.spawn(Box((2, 2, 0.1)), Body(kinematic=True), position=(3, 1, 0))
    crate = app.scene.spawn(Box(0.3), Body(), position=(3.7, 0.15, -0.4))
    player = app.scene.spawn(Character())
    log = []

    @mug[Trigger].on_enter(player)
    async def unlock():
        await door.animate(yaw=90, seconds=1)
        mug.destroy()
        log.append("destroyed")
        await app.sleep(0.1)
        log.append("too far")

    app.step(3)  # the crate falls asleep
    player[Character].move((-2, 0, 0))
    app.step(1)
    assert 0 < door.yaw < 90 and mug.alive
    app.step(1.5)
    assert door.yaw == 90 and not mug.alive and log == ["destroyed"]
    assert crate.position.x < 3


@pytest.mark.parametrize("dt", [None, 1 / 144, 0.07, 0.25])
def test_chains_and_timers_keep_time_at_any_frame_rate(app, dt):
    log, entity = [], app.scene.spawn()

    async def chain():
        for _ in range(7):
            await app.sleep(0.03)
        await entity.animate(position=(1, 0, 0), seconds=0.11)
        log.append("there")
        await entity.animate(position=(11, 0, 0), seconds=10, ease="linear")

    app.start(chain())
    app.every(0.1, lambda: log.append("tick"))
    app.after(0.15, lambda: log.append("once"))
    while app.time < 0.5:
        app.step() if dt is None else app.tick(dt)
    assert log[:6] == ["tick", "once", "tick", "tick", "there", "tick"]
    assert log.count("tick") == int(app.time / 0.1 + 1e-6)
    assert entity.position.x == approx(1 + app.time - 0.32)


def test_a_handler_runs_at_once_and_frames_come_one_by_one(app):
    log = []

    @app.on_press("e")
    async def count(key):
        log.append(key)
        log.append(await app.next_frame())
        while True:
            await app.sleep(0)
            log.append("again")

    tap(app, "e")
    assert log == ["e"]
    app.step(3 / 60)
    assert log == ["e", approx(1 / 60), "again", "again"]


def test_events_conditions_and_tasks_give_their_subjects(app):
    floor = add_floor(app)
    ball = app.scene.spawn(Sphere(0.1), Body(), position=(0, 2, 0))
    gate = app.scene.spawn(Trigger(0.2), position=(0, 1, 0))

    async def story():
        fall = await app.all_of(
            ball[Body].on_contact(), gate[Trigger].on_enter(ball), app.until(lambda: ball.position.y < 1 and "low")
        )
        return fall[0].other, *fall[1:], await app.start(app.on_press("jump"))

    task = app.start(story())
    app.step(1)
    with pytest.raises(RuntimeError, match="not done"):
        task.result  # noqa: B018
    tap(app, "space")
    assert task.done and task.result == (floor, ball, "low", "space")


def test_the_first_of_several_cancels_coroutines_but_not_tweens(app):
    log, entity, doomed = [], app.scene.spawn(), app.scene.spawn()
    racers = guarded(app.sleep(9), log), entity.animate(yaw=10), doomed.animate(yaw=1), app.on_press("e")
    task = app.start(app.first_of(*racers))
    doomed.destroy()
    tap(app, "e")
    assert task.result == "e" and log == ["finally"] and not app.input.on_press
    app.step(1)
    assert entity.yaw == 10


@pytest.mark.parametrize("end", ["cancel", "destroy", "close"])
def test_a_task_ends_with_its_owner(app, end):
    log, entity = [], app.scene.spawn()
    task = entity.start(guarded(app.sleep(1), log))
    follower = app.start(guarded(app.all_of(app.sleep(5), task), log))
    {"cancel": task.cancel, "destroy": entity.destroy, "close": app.close}[end]()
    assert log == ["finally"] * 2 and task.cancelled and follower.cancelled and not app.scope.waits


def test_a_scripts_tasks_handlers_and_timers_end_before_it_stops(app):
    log = []

    class Guard(Script):
        async def start(self):
            self.app.on_press("e")(self.hear)
            self.app.every(0.5, self.hear)
            try:
                await self.app.sleep(9)
            finally:
                log.append(self.entity.name)

        async def hear(self):
            await guarded(self.app.sleep(9), log)

        def stop(self):
            log.append("stop")

    entity = app.scene.spawn(Guard(), name="guard")
    app.step()
    tap(app, "e")
    entity.remove(Guard)
    tap(app, "e")
    app.step(1)
    assert log == ["guard", "finally", "stop"] and not app.scope.waits and not app.input.on_press


@pytest.mark.parametrize("too_late", [False, True])
def test_a_wait_that_can_no_longer_end_is_cancelled(app, too_late):
    entity, gate = app.scene.spawn(Box(), Body(), Trigger()), app.scene.spawn(Trigger(), position=(9, 0, 0))
    waits = [
        entity.animate(yaw=9),
        entity[Box].animate(color="red"),
        entity[Body].on_contact(),
        entity[Trigger].on_enter(),
        gate[Trigger].on_enter(entity),
        gate[Trigger].on_exit(entity),
    ]
    if too_late:
        entity.destroy()
    log = []
    tasks = [app.start(guarded(wait, log)) for wait in waits]
    entity.destroy()
    assert log == ["finally"] * 6 and all(task.cancelled for task in tasks) and not app.scope.waits


def test_an_entity_destroyed_inside_is_still_heard_to_leave(app):
    ball, trigger = app.scene.spawn(Sphere(), Body()), app.scene.spawn(Trigger(5))[Trigger]
    task = app.start(trigger.on_exit(ball))
    trigger.on_exit(ball)(lambda: None)
    app.step()
    ball.destroy()
    app.step()
    assert task.result is ball and not trigger.left


def test_a_handler_is_unsubscribed(app):
    log = []

    @app.on_press("e")
    def once():
        log.append("e")
        app.on_press("e").unsubscribe(once)

    tap(app, "e")
    tap(app, "e")
    assert log == ["e"]
    with pytest.raises(ValueError, match="once is not subscribed"):
        app.on_press("e").unsubscribe(once)


def test_a_bare_event_takes_async_handlers(app):
    log, event = [], Event()
    event.subscribe(lambda: guarded(app.sleep(1), log))
    event.emit("click", None, "a button")
    app.step(1)
    event.emit("click", None, "a button")
    app.close()
    assert log == [None, "finally", "finally"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), *((lambda s=s: asyncio.sleep(s), "without asyncio") for s in (0, 1))],
)
def test_an_error_in_a_task_names_the_line_and_spares_the_others(app, fault, message):
    @app.on_press("e")
    async def faulty():
        await app.next_frame()
        await fault()

    tap(app, "e")
    other = app.start(app.next_frame())
    with pytest.raises(ScriptError, match=rf"faulty, handling 'e', failed at .*test_tasks.py, line \d+: .*{message}"):
        app.step()
    assert other.done and not app.scope.waits


def test_misuse_is_named(app):
    async def lingers():
        try:
            await app.sleep(1)
        finally:
            await app.sleep(1)

    class Eager(Script):
        async def update(self, dt):
            pass

    line = lingers.__code__.co_firstlineno + 4
    with pytest.raises(ScriptError, match=rf"lingers failed at .* line {line}: .*once it is cancelled"):
        app.start(lingers()).cancel()
    with pytest.raises(TypeError, match=r"as in lingers\(\)"):
        app.start(lingers)
    with pytest.raises(TypeError, match="only start"):
        app.scene.spawn(Eager())
    with pytest.raises(ValueError, match="at least"):
        app.every(0, print)
    with pytest.raises(TypeError, match="function to call"):
        app.after(1, None)


def test_tweens_land_exactly_and_replace_each_other(app):
    entity = app.scene.spawn(position=(0.1, 0.2, 0.3))
    first = entity.animate(position=(0.7, 0, 0), yaw=360, scale=3, seconds=1, ease="linear")
    app.step(0.5)
    assert (entity.yaw, entity.scale.x) == approx((180, 2))
    second = entity.animate(scale=0.3, rotation=(1, 0, 0, 0), seconds=0.1)
    third = entity.animate(scale=0.1, seconds=0.2, ease=lambda t: t**3)
    app.step(0.5)
    assert (*entity.position, *entity.rotation, entity.scale.x) == (0.7, 0, 0, 1, 0, 0, 0, 0.1)
    assert all(tween.done and not tween.cancelled for tween in (first, second, third))
    outdone = app.start(entity.animate(pitch=40))
    assert entity.animate(pitch=5, seconds=0).done and entity.pitch == 5 and outdone.cancelled


def test_settings_are_animated_within_their_limits(app):
    box = app.scene.spawn(Box(1, "blue"))[Box]
    box.animate(color="red", size=(3, 1, 1), ease="linear")
    box.animate(metallic=1, ease="overshoot")
    app.step(0.5)
    assert (*box.color, box.size[0], box.metallic) == approx((0.5, 0, 0.5, 1, 2, 1))
    app.step(0.5)
    assert box.color == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("kind", "keywords"),
    [
        *((None, keywords) for keywords in [{}, {"yaww": 1}, {"yaw": "a"}, {"position": 1}, {"yaw": 1, "ease": "x"}]),
        (None, {"yaw": 1, "seconds": -1}),
        (None, {"yaw": 1, "rotation": (0, 0, 0, 1)}),
        *((Box, keywords) for keywords in [{"colour": "red"}, {"visible": False}, {"metallic": 2}]),
        (Camera, {"ortho_height": 2}),
    ],
)
def test_a_bad_tween_is_refused_and_replaces_nothing(app, kind, keywords):
    entity = app.scene.spawn(Box(), Camera())
    entity.animate(yaw=30)
    with pytest.raises((TypeError, ValueError)):
        (entity[kind] if kind else entity).animate(**keywords)
    app.step(1)
    assert entity.yaw == 30


def test_sleepers_cost_no_calls():
    def calls(count):
        with App(headless=True) as app:
            for _ in range(count):
                app.scene.spawn().every(100, print)
                app.start(app.on_press("e"))
            app.step()
            with cProfile.Profile() as profile:
                app.step()
            return pstats.Stats(profile).total_calls

    assert calls(200) == calls(1)


def test_nothing_keeps_a_destroyed_entity(app):
    player, gate = app.scene.spawn(), app.scene.spawn(Trigger())

    def live_and_die():
        coin = app.scene.spawn(Box(), Trigger())
        coin[Trigger].on_enter(player)(lambda: coin.destroy())
        gate[Trigger].on_enter(coin)(lambda: None)
        coin.after(1e6, coin.destroy)
        app.start(coin.animate(yaw=1, seconds=1e6))
        coin.destroy()
        return weakref.ref(coin)

    coins = [live_and_die() for _ in range(300)]
    app.step()
    gc.collect()
    assert not any(coin() for coin in coins) and len(app.clock._alarms) < 40


def test_music_and_widgets_are_animated_beside_other_tweens(app):
    box, texts = app.scene.spawn(Box())[Box], [app.hud.add(Text(word)) for word in ("one", "two")]
    music = app.audio.play(np.zeros(100), loop=True)
    for thing in box, *texts:
        thing.animate(color="red")
    music.animate(volume=0)
    app.step(1)
    assert [thing.color for thing in (box, *texts)] == [(1, 0, 0, 1)] * 3 and music.volume == 0


def test_a_stop_can_hang_things_on_its_entity_or_destroy_the_parent(app):
    class Last(Script):
        def stop(self):
            app.scene.spawn(Box(), parent=self.entity)
            parent.destroy()
            places.append(self.entity.world_position.x)

    parent, places = app.scene.spawn(position=(2, 0, 0)), []
    child = app.scene.spawn(Last(), parent=parent)
    app.step()
    child.destroy()
    assert places == [2] and list(app.scene) == [app.camera]
