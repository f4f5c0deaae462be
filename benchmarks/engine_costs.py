"""What the engine itself costs: scripted meshes, idle entities, and physics."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pybullet

from benchmarks.report import Row, last_json
from engine import App, Body, Box, Sphere

BALLS, RADIUS, BOUNCE = 300, 0.2, 0.95


def moving_cubes(options: Namespace, scratch: Path) -> Iterator[Row]:
    command = "xvfb-run", "-a", sys.executable, "-m", "benchmarks.cubes"
    rounds = [[last_json(*command, who)["ms"] for who in ("ours", "ursina")] for _ in range(options.rounds)]
    ours, ursina = np.median(rounds, axis=0)
    yield Row(
        "1,000 scripted cubes",
        f"ours {ours:.1f}, Ursina {ursina:.1f} ms",
        f"{ursina / ours:.2f}x",
        "2x",
        ursina >= 2 * ours,
    )


def idle_entities(options: Namespace, scratch: Path) -> Iterator[Row]:
    apps = [App(headless=True, size=(16, 16)) for _ in range(2)]
    for app, count in zip(apps, (10, 10_000), strict=True):
        for index in range(count):
            app.scene.spawn(Box(0.1), position=(index % 100, index // 100, -50))
        app.tick(0)

    def python_time(app: App) -> float:
        """A frame, less its time inside the driver, where llvmpipe does the GPU's work."""
        driver, entered = 0.0, 0.0

        def watch(frame: object, event: str, function: object) -> None:
            nonlocal driver, entered
            if event[0] == "c" and type(getattr(function, "__self__", None)).__module__ == "mgl":
                driver, entered = (
                    (driver, perf_counter()) if event == "c_call" else (driver + perf_counter() - entered, 0)
                )

        sys.setprofile(watch)
        seconds = _timed(lambda: app.tick(1 / 60))
        sys.setprofile(None)
        return seconds - driver

    few, many = 1000 * np.median([[python_time(app) for app in apps] for _ in range(200)], axis=0)
    for app in apps:
        app.close()
    yield Row(
        "Python time a frame, idle meshes",
        f"ten {few:.2f}, 10,000 {many:.2f} ms",
        f"{many / few:.2f}x",
        "1.2x at most",
        many <= 1.2 * few,
    )


def physics_step(options: Namespace, scratch: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    starts = [((i % 20, random.uniform(0.3, 2), i // 20), random.normal(size=3)) for i in range(BALLS)]
    with App(headless=True) as app:
        app.scene.spawn(Box((200, 1, 200)), Body(mass=0), position=(0, -0.5, 0))
        for position, velocity in starts:
            app.scene.spawn(Sphere(RADIUS), Body(bounce=BOUNCE, velocity=velocity), position=position)
        app.step()

        client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        pybullet.setGravity(0, -9.81, 0, **client)
        pybullet.setTimeStep(1 / 60, **client)
        floor = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(100, 0.5, 100), **client)
        floor = pybullet.createMultiBody(0, floor, basePosition=(0, -0.5, 0), useMaximalCoordinates=True, **client)
        pybullet.changeDynamics(floor, -1, restitution=1, lateralFriction=1, **client)
        shape = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=RADIUS, **client)
        swept = {"ccdSweptSphereRadius": 0.8 * RADIUS, "contactProcessingThreshold": 0}
        for position, velocity in starts:
            ball = pybullet.createMultiBody(1, shape, basePosition=position, useMaximalCoordinates=True, **client)
            pybullet.changeDynamics(ball, -1, restitution=BOUNCE, lateralFriction=0.6, **swept, **client)
            pybullet.resetBaseVelocity(ball, velocity, **client)

        def bare_read() -> None:
            for ball in range(1, BALLS + 1):
                pybullet.getBasePositionAndOrientation(ball, client["physicsClientId"])

        jobs: list[Callable[[], object]] = [app.step, lambda: app.camera.position]
        jobs += [lambda: pybullet.stepSimulation(**client), bare_read]
        step, read, bare, bare_reading = (
            1000 * median(one) for one in zip(*([*map(_timed, jobs)] for _ in range(400)), strict=True)
        )
        pybullet.disconnect(**client)
    for what, ours, theirs in ("", step, bare), (", every pose read", step + read, bare + bare_reading):
        figures = f"ours {ours:.2f}, bare pybullet {theirs:.2f} ms"
        yield Row(
            f"a step of {BALLS} moving balls{what}",
            figures,
            f"{ours / theirs:.2f}x",
            "1.3x at most",
            ours <= 1.3 * theirs,
        )


def _timed(job: Callable[[], object]) -> float:
    before = perf_counter()
    job()
    return perf_counter() - before
