"""Walk through a scan, throw balls, and knock down a tower. Try it on your own: python walkthrough.py SCAN [UP]"""

import sys

from engine import App, Body, Box, FirstPerson, Script, Sphere
from splat_plugin import HOUSE, SplatCollider, SplatPlugin, Splats

THROW_SPEED = 8  # metres a second


class Expires(Script):
    """Takes its entity away after a while."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def update(self, dt: float) -> None:
        self.seconds -= dt
        if self.seconds <= 0:
            self.entity.destroy()


scan = sys.argv[1] if len(sys.argv) > 1 else HOUSE
up = sys.argv[2] if len(sys.argv) > 2 else None

app = App(plugins=[SplatPlugin(route="worker")], title="Walkthrough")
scene = app.scene
scene.spawn(Splats(scan, up=up), SplatCollider())
player = scene.spawn(FirstPerson())
app.step()  # the player finds a place to stand

for storey, color in enumerate(["teal", "gold", "tomato", "white"]):
    place = player.position + 2 * player.forward + (0, 0.2 + 0.3 * storey, 0)
    scene.spawn(Box(0.3, color), Body(mass=0.5), position=place)


@app.on_press("mouse_left")
def throw() -> None:
    ball = Body(mass=0.2, bounce=0.8, velocity=THROW_SPEED * app.camera.forward)
    scene.spawn(Sphere(0.06, color="tomato"), ball, Expires(20), position=app.camera.world_position)


app.hud.controls["Click"] = "throw a ball"
app.run()
