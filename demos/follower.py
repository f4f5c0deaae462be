"""A duckling follows you wherever you go. Find its lost sisters, and lead them all home to the nest."""

from argparse import ArgumentParser

import numpy as np
from scipy.spatial.distance import cdist

from engine import App, Array, Character, Cylinder, Entity, FirstPerson, Label, Model, Script, Sound, Text
from splat_plugin import DUCKLING, HOUSE, SplatCollider, SplatPlugin, Splats

NAMES = ["Pip", "Dot", "Fig", "Mo"]
FARTHEST = 12  # metres from the nest
STRIDE = 0.9  # metres a second at which the Walk clip keeps pace with the ground

time = np.arange(7_200) / 48_000
PEEP = 0.4 * np.sin(2 * np.pi * (2000 + 4000 * time) * time) * np.sin(np.pi * time / time[-1])


class Duckling(Script):
    """Follows the player, and plays the clip that fits what its legs are doing."""

    place_in_line = 0
    seat: Array | None = None
    clip_at_rest = "Idle"

    def start(self) -> None:
        self.entity[Character].floors()  # makes its map now, and not in the middle of the game
        self.entity.every(0.2, self.steer)

    def steer(self) -> None:
        legs, here = self.entity[Character], self.entity.position
        goal = player.position if self.seat is None else self.seat
        gap = np.linalg.norm(goal - here) - (1.3 + 0.5 * self.place_in_line if self.seat is None else 0.2)
        nearest = min([player, *ducklings], key=lambda other: distance(other, self.entity) or np.inf)
        if self.seat is None and distance(player, self.entity) < 1.1:  # out from under the player's feet
            away = here - player.position
            legs.move(2 * away + 2 * np.sign(away @ player.right) * player.right)
        elif not self.place_in_line or gap < 0:
            legs.move((0, 0, 0) if self.seat is None else 3 * (self.seat - here))
        elif distance(nearest, self.entity) < 0.45 and (nearest.position - here) @ (goal - here) > 0:
            aside = np.cross(nearest.position - here, (0, 1, 0))  # a route knows only walls
            legs.move(aside * np.copysign(4, aside @ (goal - here)))
        else:
            legs.walk_to(goal, speed=min(0.5 + 2 * float(gap), 3.5))

    def update(self, dt: float) -> None:
        model, velocity = self.entity[Model], self.entity[Character].velocity
        speed = np.hypot(velocity.x, velocity.z)
        if speed > 0.2:
            model.play("Walk", speed=min(speed / STRIDE, 2.5), fade=0.15)
        else:
            model.play(self.clip_at_rest, fade=0.3)
        x, _, z = velocity if speed > 0.2 else self.app.camera.world_position - self.entity.position
        turn = (np.degrees(np.arctan2(-x, -z)) - self.entity.yaw + 180) % 360 - 180
        self.entity.yaw += turn * min(1, 8 * dt)


def distance(first: Entity, second: Entity) -> float:
    return float(np.linalg.norm(first.position - second.position))


parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
options = parser.parse_args()

app = App(plugins=[SplatPlugin()], title="Splatwalk: follower")
scene = app.scene
scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
player = scene.spawn(FirstPerson(), name="player")
app.step()  # the player finds the most open spot
app.camera.pitch = -20

# The first duckling is ahead of the player. Each of the others is as far as can be from those before it.
floors = player[Character].floors()
cells = floors.main_floor(player[Character].radius)
floor = floors.points[cells[floors.clearance[cells] > 0.35]]
floor = floor[np.linalg.norm(floor - player.position, axis=1) < FARTHEST]
spots = [floor[np.linalg.norm(floor - player.position - 2.5 * player.forward, axis=1).argmin()]]
while len(spots) < len(NAMES):
    spots.append(floor[cdist(floor, spots).min(axis=1).argmax()])

sign = Label("Nest", above=0.3, distance=2 * FARTHEST, through_walls=True, visible=False)
nest = scene.spawn(sign, name="nest", position=player.position)
for angle, reach, lean in np.random.default_rng(1).uniform((0, 0.8, -20), (2 * np.pi, 1, 20), (150, 3)):
    place = reach * np.array([np.cos(angle), 0.06, np.sin(angle)])
    straw = scene.spawn(Cylinder(0.012, 0.6, "#e3c272"), parent=nest, position=place)
    straw.yaw, straw.pitch = -np.degrees(angle), 90 + lean
ducklings: list[Entity] = []
for number, (name, spot) in enumerate(zip(NAMES, spots, strict=True)):
    legs = Character(height=0.55, radius=0.14, step_height=0.22)
    voice = Sound(PEEP, pitch=1 + number / 10)
    parts = Model(DUCKLING), legs, voice, Label("Peep?", above=0.6), Duckling()
    ducklings.append(scene.spawn(*parts, name=name, position=spot, tags="duckling"))
message = app.hud.add(Text(backing="#0009"))
found: list[Entity] = []


async def rescue(duckling: Entity) -> None:
    peeping = duckling.every(1.5, duckling[Sound].play)
    await app.until(lambda: distance(duckling, player) < 1.8 or duckling is ducklings[0])
    peeping.cancel()
    found.append(duckling)
    duckling[Duckling].place_in_line, duckling[Label].text = len(found), duckling.name
    message.text = f"{duckling.name} is with you. Still lost: {len(NAMES) - len(found)}"


async def play() -> None:
    await app.all_of(*map(rescue, ducklings))
    message.text, sign.visible = "That is all of them. Lead them to the nest", True
    await app.until(lambda: distance(player, nest) < 2.5)
    message.text, sign.visible = "Stand back, and let them in", False
    seats = nest.position + np.array([(0.5, 0, 0), (0, 0, 0.5), (-0.5, 0, 0), (0, 0, -0.5)])
    for duckling, seat in zip(ducklings, seats, strict=True):
        duckling[Duckling].seat = seat
    await app.until(lambda: np.abs(seats - [each.position for each in ducklings])[:, ::2].max() < 0.1)
    await app.until(lambda: all(each[Model].animation == "Idle" for each in ducklings))
    message.text = "Everyone is home!"
    for duckling in ducklings:
        duckling[Duckling].clip_at_rest, duckling[Label].visible = "Cheer", False


@app.on_press("interact")
async def call() -> None:
    """The lost ones show through walls for a moment."""
    for showing in True, False:
        for duckling in ducklings:
            duckling[Label].through_walls = showing
        await app.sleep(2)


app.start(play())
app.hud.controls["E"] = "call the ducklings"
app.run()
