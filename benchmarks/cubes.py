"""One program for two engines: 1,000 cubes, each moved by its own script. python -m benchmarks.cubes ENGINE"""

import json
import sys
from collections.abc import Callable
from math import sin
from statistics import median
from time import perf_counter
from typing import Any

SIZE = 320, 180
PLACES = [(x - 19.5, y - 12) for x in range(40) for y in range(25)]
DISTANCE, SIDE = 45, 0.6


def ours() -> Callable[[], None]:
    from engine import App, Box, Camera, Script

    class Bob(Script):
        def __init__(self, x: float, y: float) -> None:
            self.x, self.y = x, y

        def update(self, dt: float) -> None:
            self.entity.position = self.x, self.y, sin(perf_counter() + self.x)

    app = App(size=SIZE)
    app.camera.position, app.camera[Camera].fov_y = (0, 0, DISTANCE), 35
    for place in PLACES:
        app.scene.spawn(Box(SIDE), Bob(*place))
    return lambda: app.tick(1 / 60)


def theirs() -> Callable[[], None]:
    import ursina

    class Bob:
        entity: Any

        def __init__(self, x: float, y: float) -> None:
            self.x, self.y = x, y

        def update(self) -> None:
            self.entity.position = self.x, self.y, sin(perf_counter() + self.x)

    app = ursina.Ursina(size=SIZE)
    ursina.camera.position = 0, 0, -DISTANCE
    ursina.camera.perspective_lens.set_min_fov(35)
    for place in PLACES:
        ursina.Entity(model="cube", scale=SIDE).add_script(Bob(*place))
    return app.step  # type: ignore[no-any-return]


if __name__ == "__main__":
    frame = {"ours": ours, "ursina": theirs}[sys.argv[1]]()
    seconds = []
    for _ in range(150):
        before = perf_counter()
        frame()
        seconds.append(perf_counter() - before)
    print(json.dumps({"ms": 1000 * median(seconds[30:])}))
