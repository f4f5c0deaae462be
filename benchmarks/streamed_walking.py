"""Walking in streamed scans: whether their tiles serve as well as a whole collider, and the memory that it takes."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import perf_counter

import numpy as np
import psutil

from benchmarks.report import Row
from benchmarks.scans import PLACES
from benchmarks.walking import follow_paths
from engine import App, Character, FirstPerson
from splat_plugin import SplatCollider, SplatPlugin, Splats

POOL_MB, MOST_GB = 512, 2
SPEED, SECONDS, LEG_SECONDS = 5, 180, 12


def paths(options: Namespace, scratch: Path) -> Iterator[Row]:
    for name in PLACES:
        yield follow_paths(options, name, None)


def memory(options: Namespace, scratch: Path) -> Iterator[Row]:
    yield walk_world(options.world, SECONDS)


def walk_world(world: Path, seconds: float) -> Row:
    """On foot for a while, then put down somewhere else, so as to see much of it. Its up is +z."""
    random, peak, tiles = np.random.default_rng(0), Peak(), set[object]()
    with peak, App([SplatPlugin(pool=POOL_MB)], headless=True, size=(160, 90)) as app:
        splats = Splats(world, up="+z")
        app.scene.spawn(splats, SplatCollider())
        player = app.scene.spawn(FirstPerson())
        character, walked = player[Character], 0.0
        while not (player[FirstPerson].stance and character.grounded):
            app.tick(app.fixed_dt)
        spots = (splats.cloud.centers + splats.cloud.origin) @ splats.matrix[:3, :3].T
        spots = spots[np.abs(spots[:, 1] - player.position.y) < 0.2]
        last = perf_counter()
        end, next_leg = last + seconds, last + LEG_SECONDS
        while (now := perf_counter()) < end:
            if now > next_leg and not app.physics.terrains.lack(player.position):
                character.teleport(random.choice(spots) + np.array([0, 0.3, 0]))
                next_leg = now + LEG_SECONDS
            elif character.grounded and np.linalg.norm(character.velocity) < SPEED / 4:
                angle = random.uniform(0, 2 * np.pi)
                character.move(SPEED * np.array([np.cos(angle), 0, np.sin(angle)]))
            before = player.position
            app.tick(now - last)
            walked, last = walked + min(float(np.linalg.norm(player.position - before)), SPEED / 4), now
            tiles.update(*(paving.laid for paving in app.physics.terrains.values()))
        assert splats.stream
        what = f"walking {splats.stream.count / 1e6:.0f}M streamed splats"
    figures = f"{walked:,.0f} m over {len(tiles)} tiles; by process, {peak.shares}"
    limit = MOST_GB + POOL_MB / 1000
    return Row(what, figures, f"{peak.gigabytes:.2f} GB in all", f"{MOST_GB} GB and the pool", peak.gigabytes < limit)


class Peak:
    """Of the memory of this process and its children, with what they share counted once. Linux only."""

    def __init__(self) -> None:
        self.gigabytes, self.shares = 0.0, ""
        self._stop, self._thread = Event(), Thread(target=self._watch)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        game = psutil.Process()
        while not self._stop.wait(0.1):
            with suppress(psutil.Error):
                sizes = [one.memory_full_info().pss / 1e9 for one in (game, *game.children(recursive=True))]
                if sum(sizes) > self.gigabytes:
                    self.gigabytes, self.shares = sum(sizes), " + ".join(f"{size:.2f}" for size in sizes)


if __name__ == "__main__":
    print(walk_world(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else SECONDS))
