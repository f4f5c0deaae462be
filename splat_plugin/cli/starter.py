"""Take the gold and topple the tower. Play with `splatwalk run game.py`, then edit this file and save it."""

from engine import App, Body, Box, Crosshair, FirstPerson, Sphere, Text, Trigger
from splat_plugin import HOUSE, SplatCollider, SplatPlugin, Splats

# Change these while the game runs. It reloads, and you stay where you are.
BALL_COLOR = "tomato"
THROW_SPEED = 8  # metres a second
TOWER = ["teal", "white", "orchid", "dodgerblue"]

app = App(plugins=[SplatPlugin()], title="My game")
scene = app.scene
scene.spawn(Splats(HOUSE), SplatCollider())
player = scene.spawn(FirstPerson())
app.step()  # the player finds a place to stand, so things can be put in front of them

ahead = player.position + 2 * player.forward
beside = ahead + 0.7 * player.right
for storey, color in enumerate(TOWER):
    scene.spawn(Box(0.3, color), Body(mass=0.3), position=ahead + (0.2 + 0.3 * storey) * player.up)
gold = scene.spawn(Sphere(0.12, "gold"), Trigger(radius=0.4), position=beside + player.up)

message = app.hud.add(Text("Walk into the gold", "top", size=26))
app.hud.add(Crosshair())
app.hud.controls["Click"] = "throw a ball"


@app.on_press("throw")
async def throw() -> None:
    body = Body(mass=0.3, bounce=0.7, velocity=THROW_SPEED * app.camera.forward)
    ball = scene.spawn(Sphere(0.07, BALL_COLOR), body, position=app.camera.world_position)
    await app.sleep(15)
    ball.destroy()


async def collect() -> None:
    await gold[Trigger].on_enter(player)
    message.text = "Got it! Now open game.py, change BALL_COLOR, and save."
    await gold.animate(scale=0.01, seconds=0.4)
    gold.destroy()


app.start(collect())
app.run()
