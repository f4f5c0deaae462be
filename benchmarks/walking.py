"""Whether real scans become walkable at default settings."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.report import Row, last_json
from benchmarks.scans import PLACES
from engine import App, Array, Body, Character, Entity, FirstPerson, Sphere, transform_points
from splat_plugin import SplatCloud, SplatCollider, SplatPlugin, Splats, find_up, load

LEVEL, SPEED = np.array([1, 0, 1]), 1.4
COLLIDER = """if True:
    import json, resource, sys, time
    from engine import App
    from splat_plugin import SplatCollider, SplatPlugin, Splats
    with App([SplatPlugin()], headless=True) as app:
        app.scene.spawn(Splats(sys.argv[1], up="+z", level=1), SplatCollider())
        before = time.perf_counter()
        app.step()
        print(json.dumps({"s": time.perf_counter() - before, "kb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))
"""


@contextmanager
def _place(options: Namespace, name: str, level: int | None) -> Iterator[tuple[App, list[Array], list[Array]]]:
    """The app, and the scan's paths and blocked pairs in its world."""
    walks = json.loads((options.shared / "scans/walks" / f"{name}.json").read_bytes())
    with App([SplatPlugin()], headless=True) as app:
        splats = Splats(options.scans / name, up="auto", level=level)
        app.scene.spawn(splats, SplatCollider())
        paths, blocked = (
            [transform_points(splats.matrix, np.array(one)) for one in walks[key]] for key in ("paths", "blocked")
        )
        yield app, paths, blocked


def _walk(app: App, walker: Entity, goal: Array) -> bool:
    for _ in range(int(90 * np.linalg.norm(goal - walker.position) / SPEED) + 60):
        ahead = (goal - walker.position) * LEVEL
        if np.linalg.norm(ahead) < 0.05:
            return True
        walker[Character].move(ahead / np.linalg.norm(ahead) * SPEED)
        app.step()
    return False


def paths(options: Namespace, scratch: Path) -> Iterator[Row]:
    for name, coarsest in PLACES.items():
        for level in coarsest, coarsest - 1:
            yield follow_paths(options, name, level)


def follow_paths(options: Namespace, name: str, level: int | None) -> Row:
    """With no level, the scan is streamed."""
    with _place(options, name, level) as (app, routes, blocked):
        walker, reached, errors, crossed = app.scene.spawn(Character()), [], [], 0
        for route in [*routes, *(route[::-1] for route in routes)]:
            walker[Character].teleport(route[0] + (0, 0.1, 0))
            for point in route[1:]:
                reached.append(_walk(app, walker, point))
                errors.append(abs(walker.position.y - point[1]))
        for start, end in [*blocked, *(pair[::-1] for pair in blocked)]:
            walker[Character].teleport(start + np.array([0, 0.1, 0]))
            crossed += _walk(app, walker, end)
    what = f"paths, {name} {'streamed' if level is None else f'level {level}'}"
    figures = f"{sum(reached)} of {len(reached)} points, both ways; {crossed} of {2 * len(blocked)} walls crossed"
    met = all(reached) and not crossed and max(errors) <= 0.1
    return Row(what, figures, f"feet within {100 * max(errors):.1f} cm", "all; 10 cm", met)


def find_ups(options: Namespace, scratch: Path) -> Iterator[Row]:
    scans = {name: (load(options.scans / name, level), (0, 0, 1)) for name, level in PLACES.items()}
    for name, (cloud, up) in (scans | {"playbot": (load(options.shared / "scans/playbot"), (0, -1, 0))}).items():
        errors = []
        for seed in range(100, 120):
            turn = Rotation.random(rng=seed)
            rotations = (turn * Rotation.from_quat(cloud.rotations.copy())).as_quat()
            turned = SplatCloud(
                turn.apply(cloud.centers.copy()), cloud.scales, rotations, cloud.opacities, cloud.colors, up="-y"
            )
            errors.append(float(np.degrees(np.arccos(np.minimum(1, find_up(turned) @ turn.apply(up))))))
        good = sum(error <= 3 for error in errors)
        met = good >= 19 and max(errors) < 90
        yield Row(
            f"up, {name}",
            f"{good} of 20 rotations within 3 degrees",
            f"worst {max(errors):.1f} degrees",
            "19 of 20",
            met,
        )


def balls(options: Namespace, scratch: Path) -> Iterator[Row]:
    """Half go at the floor along the path, and half at the walls that the blocked pairs lie across."""
    random, through = np.random.default_rng(0), 0
    with _place(options, "showroom", PLACES["showroom"]) as (app, (route,), blocked):
        for number in range(200):
            if number % 2:
                near, far = blocked[number // 2 % len(blocked)]
                start, aim = near + np.array([0, 1.2, 0]), far + random.uniform((-0.3, 0.3, -0.3), (0.3, 2, 0.3))
            else:
                near, far = list(pairwise(route))[random.integers(len(route) - 1)]
                start, aim = near + np.array([0, 1.5, 0]), near + (far - near) * random.random()
            velocity = (aim - start) / np.linalg.norm(aim - start) * random.uniform(5, 30)
            ball = app.scene.spawn(Sphere(0.05), Body(0.2, 0.6, velocity=velocity), position=start)
            passed = False
            for _ in range(45):
                before = ball.position
                app.step()
                moved = ball.position - before
                hit = np.linalg.norm(moved) > 1e-6 and app.physics.raycast(
                    before, moved, float(np.linalg.norm(moved)), ball
                )
                # Through a triangle, or through a gap in them: under the floor, or at the far point's side of the wall.
                beyond = number % 2 and np.linalg.norm((ball.position - far) * LEVEL) < 0.5
                passed |= bool(hit or beyond or ball.position.y < near[1] - 0.3)
            through += passed
            ball.destroy()
    yield Row(
        "balls at 5 to 30 m/s, showroom",
        "100 at the floor, 100 at walls",
        f"{through} passed through",
        "none",
        not through,
    )


def wander(options: Namespace, scratch: Path) -> Iterator[Row]:
    """A new heading every few seconds, sometimes running or jumping. Stuck is no way to walk or jump half a metre."""
    for name, level in PLACES.items():
        random = np.random.default_rng(0)
        with _place(options, name, level) as (app, _, _):
            player = app.scene.spawn(FirstPerson())
            app.step(0.5)
            player.remove(FirstPerson)  # which would bring it back from a fall
            character, home, stuck, lowest, walked = player[Character], player.position, 0, 0.0, 0.0

            def go(angle: float, speed: float, seconds: float, jump: bool) -> float:
                if jump:
                    character.jump()  # noqa: B023
                before = player.position  # noqa: B023
                character.move(speed * np.array([np.cos(angle), 0, np.sin(angle)]))  # noqa: B023
                app.step(seconds)
                return float(np.linalg.norm((player.position - before) * LEVEL))  # noqa: B023

            while app.time < 600:
                walked += (
                    moved := go(
                        random.uniform(0, 2 * np.pi),
                        random.choice([1.4, 2.5, 5]),
                        random.uniform(1, 4),
                        random.random() < 0.2,
                    )
                )
                if moved < 0.1:
                    ways = [(angle, jump) for jump in (False, True) for angle in np.arange(16) * 3 * np.pi / 8]
                    stuck += not any(go(angle, 2.5, 0.6, jump) > 0.5 for angle, jump in ways)
                lowest = min(lowest, player.position.y - home.y)
        figures = f"{walked:,.0f} m walked; lowest {abs(lowest):.1f} m below the start"
        yield Row(
            f"ten minutes at random, {name}",
            figures,
            f"stuck {stuck} times",
            "never out, never stuck",
            not stuck and lowest > -1,
        )


def collider_cost(options: Namespace, scratch: Path) -> Iterator[Row]:
    command = "env", f"XDG_CACHE_HOME={scratch}", sys.executable, "-c", COLLIDER, options.scans / "showroom"
    built, cached = last_json(*command), last_json(*command)
    seconds, gigabytes = built["s"], built["kb"] / 1e6
    what = f"collider, showroom level 1, {os.cpu_count()} cores"
    yield Row(
        what,
        f"{gigabytes:.2f} GB at the peak, with the scan",
        f"{seconds:.1f} s",
        "about 10 s, 2 GB",
        seconds < 11 and gigabytes < 2,
    )
    yield Row(
        "the same, from the cache",
        f"{cached['s']:.2f} s",
        f"{cached['s'] / seconds:.2f} of that",
        "0.2",
        cached["s"] <= seconds / 5,
    )
