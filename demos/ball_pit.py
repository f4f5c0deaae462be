"""Throw scanned crockery across a ball pit until the shelf is clear of crates. Then jump in."""

from argparse import ArgumentParser
from itertools import cycle, product

import numpy as np

from engine import (
    App,
    Body,
    Box,
    Character,
    Crosshair,
    FirstPerson,
    Model,
    Numbers,
    Sound,
    Sphere,
    Text,
    transform_points,
)
from splat_plugin import CRATE, HOUSE, MUG, VASE, SplatCollider, SplatPlugin, Splats, load

THROW_SPEED = 10  # metres a second
SHELF = 1.0  # metres above the floor
COLORS = ["tomato", "gold", "dodgerblue", "mediumseagreen", "orchid"]
ROUNDS = [  # each is a stack of crates, from the top down
    ["     x     ", "    x x    ", "   x x x   "],
    ["x    x    x", "x    x    x"],
    ["     x     ", " x  x x  x ", " x x x x x "],
]

parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
options = parser.parse_args()

app = App(plugins=[SplatPlugin()], title="Splatwalk: ball pit")
scene, random = app.scene, np.random.default_rng(1)
scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
player = scene.spawn(FirstPerson(), name="player")
app.step()  # the player finds the most open spot

# The pit takes that spot, and the player steps back from it.
pit = scene.spawn(position=player.position, rotation=player.rotation)
floors, radius = player[Character].floors(), player[Character].radius
floor = floors.points[floors.main_floor(radius)]
player[Character].teleport(floor[np.linalg.norm(floor - pit.position + 2.6 * pit.forward, axis=1).argmin()])
player.look_at(pit.position * (1, 0, 1) + player.position * (0, 1, 0))
app.camera.pitch = -12


def in_pit(*place: float) -> Numbers:
    return transform_points(pit.world_matrix, np.array(place))


def pad(size: Numbers, color: str, position: Numbers) -> None:
    scene.spawn(Box(size, color, roughness=0.5), Body(mass=0), parent=pit, position=position)


pad((1.8, 0.08, 1.4), "midnightblue", (0, 0, 0))
pad((2.1, 0.4, 0.15), "deepskyblue", (0, 0.2, 0.775))
pad((0.15, 0.4, 1.4), "gold", (-0.975, 0.2, 0))
pad((0.15, 0.4, 1.4), "gold", (0.975, 0.2, 0))
pad((2.1, SHELF, 0.34), "deepskyblue", (0, SHELF / 2, -0.87))
for x, y, z in product(np.linspace(-0.76, 0.76, 9), (0.16, 0.36, 0.56), np.linspace(-0.57, 0.57, 7)):
    ball = Sphere(0.08, str(random.choice(COLORS)))
    place = in_pit(x, y, z) + random.uniform(-0.012, 0.012, 3)
    scene.spawn(ball, Body(mass=0.05, bounce=0.4), position=place, tags="ball")

time = np.arange(9_600) / 48_000
knock = np.sin(2 * np.pi * 220 * time) * np.exp(-40 * time)
crockery = cycle([(load(MUG), 1.8), (load(VASE), 1.0)])  # loaded once, so all copies share their splats
message = app.hud.add(Text(backing="#0009"))
throws = 0


@app.on_press("throw")
def throw() -> None:
    global throws
    throws += 1
    cloud, scale = next(crockery)
    body = Body(mass=1.2, bounce=0.3, velocity=THROW_SPEED * app.camera.forward)
    body.spin = random.uniform(-400, 400, 3)
    hand = app.camera.world_position + 0.4 * app.camera.forward - 0.1 * app.camera.up
    pot = scene.spawn(Splats(cloud), SplatCollider(), body, position=hand, scale=scale)
    pot.after(8, pot.destroy)


async def topple(x: float, y: float) -> None:
    """The life of a crate."""
    place = in_pit(x, y, -0.87)
    crate = scene.spawn(Model(CRATE), Body(mass=0.6), Sound(knock), position=place, rotation=pit.rotation, tags="crate")
    crate[Body].on_contact(lambda contact: crate[Sound].play(min(1, contact.impulse)))
    await app.until(lambda: crate.position.y < pit.position.y + SHELF)
    await app.sleep(1.5)
    crate.remove(Body)
    await crate.animate(scale=0.01, seconds=0.3, ease="in")
    crate.destroy()


async def play() -> None:
    global throws
    while True:
        throws = 0
        for number, rows in enumerate(ROUNDS, 1):
            message.text = f"Round {number} of {len(ROUNDS)}: clear the shelf in as few throws as you can"
            stack = np.argwhere([[mark == "x" for mark in row] for row in reversed(rows)])
            await app.all_of(*(topple(0.165 * (column - 5), SHELF + 0.15 + 0.3 * row) for row, column in stack))
        message.text = f"Cleared in {throws} throws! Enter plays again"
        prize = scene.spawn(Splats(VASE), name="prize", parent=pit, position=(0, SHELF, -0.87), scale=0.01)
        prize.animate(scale=3, yaw=360, ease="overshoot")
        await app.on_press("enter")
        prize.destroy()


app.start(play())
app.hud.add(Crosshair())
app.hud.controls["Click"] = "throw"
app.run()
