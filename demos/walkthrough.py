"""Walk through a scan, throw balls, and knock down a tower."""

from argparse import ArgumentParser

from engine import App, Body, Box, FirstPerson, Sphere, Text
from splat_plugin import HOUSE, SplatCollider, SplatPlugin, Splats

THROW_SPEED = 8  # metres a second

parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
options = parser.parse_args()

app = App(plugins=[SplatPlugin()], title="Splatwalk: walkthrough")
scene = app.scene
scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
player = scene.spawn(FirstPerson())
app.step()  # the player finds a place to stand

app.camera.pitch = -15
foot = player.position + 2 * player.forward
for storey, color in enumerate(["teal", "gold", "tomato", "white"]):
    top = scene.spawn(Box(0.3, color), Body(mass=0.5), position=foot + player.up * (0.2 + 0.3 * storey))
message = app.hud.add(Text("Knock the tower down", backing="#0009"))


@app.on_press("mouse_left")
def throw() -> None:
    body = Body(mass=0.4, bounce=0.8, velocity=THROW_SPEED * app.camera.forward)
    ball = scene.spawn(Sphere(0.06, color="tomato"), body, position=app.camera.world_position)
    ball.after(20, ball.destroy)


async def watch() -> None:
    await app.until(lambda: top.position.y < foot[1] + 0.6)
    message.text = "Timber!"


app.start(watch())
app.hud.controls["Click"] = "throw a ball"
app.run()
