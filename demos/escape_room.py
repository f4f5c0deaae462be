"""The lights are out and the door is locked. Find the key by torchlight, and carry it to the door."""

from argparse import ArgumentParser

import numpy as np

from engine import (
    Ambient,
    App,
    Body,
    Box,
    Button,
    Camera,
    Carry,
    Character,
    Crosshair,
    Entity,
    FirstPerson,
    Hinge,
    Model,
    Numbers,
    PointLight,
    Sound,
    Sphere,
    SpotLight,
    Text,
    Trigger,
)
from splat_plugin import CRATE, DOOR, HOUSE, KEY, SplatCollider, SplatPlugin, Splats

DARK = 0.03  # of the scan's own light
FARTHEST = 12  # metres from the door to the key

parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
options = parser.parse_args()

app = App(plugins=[SplatPlugin()], title="Splatwalk: escape room")
scene, hud, random = app.scene, app.hud, np.random.default_rng(1)
scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
player = scene.spawn(FirstPerson(), Carry(), name="player")
app.step()  # the player finds the most open spot

# The way out is built on that spot. The player starts in front of it, and the key lies far from it.
porch = scene.spawn(name="porch", position=player.position, rotation=player.rotation)
floors = player[Character].floors()
cells = floors.main_floor(player[Character].radius)
floor = floors.points[cells[floors.clearance[cells] > 0.35]]
start = floor[np.linalg.norm(floor - porch.position + 2.6 * porch.forward, axis=1).argmin()]
away = np.linalg.norm(floor - porch.position, axis=1)
hiding_places = floor[(away < FARTHEST) & (away > 0.7 * min(away.max(), FARTHEST))]


def wall(size: Numbers, position: Numbers) -> None:
    scene.spawn(Box(size, "#c9bda6"), Body(mass=0), parent=porch, position=position)


wall((0.12, 2.05, 1.3), (-0.53, 1.025, -0.55))
wall((0.12, 2.05, 1.3), (0.53, 1.025, -0.55))
wall((1.18, 2.05, 0.1), (0, 1.025, -1.25))
wall((1.3, 0.15, 1.5), (0, 2.125, -0.6))
scene.spawn(Box((0.94, 2.05, 0.02), "#fff3cf", unlit=True), parent=porch, position=(0, 1.025, -1.18))
scene.spawn(PointLight("springgreen", 0.5, range=2.5, shadows=False), parent=porch, position=(0, 2.2, 0.4))
scene.spawn(Sphere(0.05, "springgreen", unlit=True), parent=porch, position=(0, 2.125, 0.16))
lock = scene.spawn(Trigger(radius=0.7), name="lock", parent=porch, position=(0, 1.2, 0.1))
outside = scene.spawn(Trigger(size=(0.8, 2, 0.3)), name="outside", parent=porch, position=(0, 1, -0.8))
hinge = Hinge(limits=(0, 88), target=0, speed=60)
post = porch.position - 0.45 * porch.right + 0.03 * porch.up
door = scene.spawn(Model(DOOR), Body(mass=40), hinge, name="door", position=post, rotation=porch.rotation)

light = scene.spawn(Ambient(DARK, "#a9bcff"))[Ambient]
torch = SpotLight("#ffe9c4", brightness=1.5, range=14, angle=55)
scene.spawn(torch, name="torch", parent=app.camera, position=(0.12, -0.12, 0))
message, crosshair = hud.add(Text(backing="#0009")), hud.add(Crosshair())
hud.controls |= {"R": "put a lost key back", "F": "torch"}
time = np.arange(48_000) / 48_000
chime = 0.5 * np.sin(2 * np.pi * 1320 * time) * np.exp(-6 * time)


@app.on_press("f")
def switch_torch() -> None:
    torch.brightness = 0 if torch.brightness else 1.5


def hint(key: Entity) -> None:
    if player[Carry].held is key:
        message.text = "Carry it to the door, under the green lamp"
    else:
        metres = np.linalg.norm(key.position - player.position)
        warmth = "Hot! E picks it up" if metres < 1.8 else "Warmer" if metres < 5 else "Cold"
        message.text = f"Find the key. {warmth}"
        key[Sound].play()


async def escape() -> None:
    crate = scene.spawn(Model(CRATE), Body(mass=50), position=random.choice(hiding_places) + 0.2 * porch.up)
    place = crate.position + 0.25 * porch.up
    glow = PointLight("gold", 0.25, range=1.5, shadows=False)
    key = scene.spawn(Model(KEY), Body(mass=0.2), Sound(chime), glow, name="key", position=place)
    key.every(1, lambda: hint(key))
    hint(key)
    while await app.first_of(lock[Trigger].on_enter(key), app.on_press("r")) is not key:
        player[Carry].drop()
        key.position, key[Body].velocity = place, (0, 0, 0)
    key.destroy()
    crate.destroy()
    app.audio.play(chime[::2])
    hinge.target, message.text = 88, "It opens!"
    await app.until(lambda: player in outside[Trigger].inside)


async def celebrate(seconds: float) -> None:
    """The win screen: the lights come on, and the camera looks back at the door."""
    eye, app.camera = app.camera, scene.spawn(Camera(), position=start + 1.6 * porch.up)
    app.camera.look_at(porch.position + 1.2 * porch.up)
    light.animate(brightness=1, color="white", seconds=2)
    message.text, crosshair.visible, app.input.mouse_captured = "", False, False
    player.remove(FirstPerson)
    words = Text(f"You escaped in {seconds:.0f} seconds!", "center", (0, -40), size=28, backing="#0009")
    screen = scene.spawn(words, Button("Play again", offset=(0, 30)), name="win screen")
    await screen[Button].on_click()
    screen.destroy()
    onlooker, app.camera = app.camera, eye
    onlooker.destroy()
    player.add(FirstPerson())
    light.animate(brightness=DARK, color="#a9bcff", seconds=2)
    hinge.target, crosshair.visible = 0, True


async def play() -> None:
    while True:
        player[Character].teleport(start)
        player.look_at((porch.position.x, start[1], porch.position.z))
        began = app.time
        await escape()
        await celebrate(app.time - began)


app.start(play())
app.run()
