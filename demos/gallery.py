"""A guided tour of labelled exhibits. Walk off whenever you like, or have the tour filmed."""

from argparse import ArgumentParser

import numpy as np
from scipy.spatial.distance import cdist

from engine import (
    App,
    Body,
    Box,
    Camera,
    CameraPath,
    Character,
    Component,
    Feed,
    FirstPerson,
    Label,
    Mirror,
    Model,
    Sphere,
    Text,
)
from splat_plugin import DUCKLING, HOUSE, KEY, MUG, VASE, SplatCollider, SplatPlugin, Splats

PACE = 1.3  # metres a second
PAUSE = 3  # seconds at each exhibit
FARTHEST = 12  # metres from the start
EXHIBITS: list[tuple[str, Component, float, float]] = [  # with its scale, and its height over the plinth
    ("Blue vase\nSplats, with a mirror to show its back", Splats(VASE), 1.6, 0),
    ("Golden key\nA glTF model that reflects the scan", Model(KEY), 2, 0.25),
    ("Spotted mug\nSplats, in a bubble of glass", Splats(MUG), 2.2, 0.1),
    ("Duckling\nSkinned, animated, and live on air", Model(DUCKLING, "Idle"), 0.9, 0),
]

parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
parser.add_argument("--video", metavar="TOUR.mp4", help="open no window, and film the tour")
options = parser.parse_args()

app = App(plugins=[SplatPlugin()], title="Splatwalk: gallery", headless=bool(options.video))
scene = app.scene
scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
player = scene.spawn(FirstPerson(), name="player")
app.step()  # the player finds the most open spot
eye, guide, up = app.camera, scene.spawn(Camera(), name="guide"), player.up

# Each exhibit gets open floor, as far as can be from those before it.
floors, radius = player[Character].floors(), player[Character].radius
cells = floors.main_floor(radius)
cells = cells[np.linalg.norm(floors.points[cells] - player.position, axis=1) < FARTHEST]
floor = floors.points[cells[floors.clearance[cells] >= min(0.8, np.median(floors.clearance[cells]))]]
spots = np.array([player.position])
for _ in EXHIBITS:
    spots = np.vstack([spots, floor[cdist(floor, spots).min(axis=1).argmax()]])
spots = spots[1:][np.arctan2(*(spots[1:] - spots[0])[:, ::2].T).argsort()]  # in a round

# The way to each follows the floor and stops short of it. The exhibit faces that place.
stands, paths, here, sight = [], [], player.position, eye.world_position + player.forward
for spot, (words, thing, scale, lift) in zip(spots, EXHIBITS, strict=True):
    route = floors.route(here, spot, radius)
    assert route is not None  # both ends are on the main floor
    route = np.vstack([here, route[np.linalg.norm(route - spot, axis=1) > 1.5]])
    path = CameraPath([(here + 1.6 * up, sight)])
    for point, ahead in zip(route[8:-12:6], route[20::6], strict=False):
        path.add(point + 1.6 * up, ahead + 1.5 * up)
    here, sight = route[-1], spot + 1.35 * up
    paths.append(path.add(here + 1.6 * up, sight))
    stand = scene.spawn(Label(words, above=0.75, distance=4.5), position=spot + up, tags="exhibit")
    stand.look_at((here[0], stand.position.y, here[2]))
    scene.spawn(Box((0.45, 1, 0.45), "whitesmoke"), Body(mass=0), parent=stand, position=(0, -0.5, 0))
    scene.spawn(thing, parent=stand, position=(0, lift, 0), scale=scale)
    stands.append(stand)

frame = scene.spawn(Box((0.76, 1.66, 0.03), "saddlebrown"), parent=stands[0], position=(0.3, -0.17, 0.4))
frame.yaw = 30
scene.spawn(Mirror((0.68, 1.58)), parent=frame, position=(0, 0, -0.02)).yaw = 180
scene.spawn(Sphere(0.23, (0.7, 0.85, 1, 0.2), roughness=0.05), parent=stands[2], position=(0, 0.22, 0))
studio = scene.spawn(Camera(fov_y=35), parent=stands[3], position=(-0.55, 0.38, -0.3))
studio.look_at(stands[3].position + 0.32 * up)
monitor = scene.spawn(Box((0.68, 0.4, 0.03), "black"), parent=stands[3], position=(-0.68, 0.25, 0.1))
scene.spawn(Box((0.64, 0.36, 0.01), texture=Feed(studio), unlit=True), parent=monitor, position=(0, 0, -0.015))
scene.spawn(Box((0.04, 1.05, 0.03), "black"), parent=monitor, position=(0, -0.725, 0))

message = app.hud.add(Text(backing="#0009"))
app.hud.controls["T"] = "rejoin the tour"
app.input.bind("leave", "move_forward", "move_back", "move_left", "move_right")


async def glide(path: CameraPath) -> None:
    began = app.time
    while True:
        share = min(1, (app.time - began) * PACE / path.length)
        pose = path.pose(share)
        guide.position = pose[:3, 3]
        guide.look_at(pose[:3, 3] + pose[:3, 2])
        if share == 1:
            return
        await app.next_frame()


async def guide_round() -> None:
    """A leg that is broken off stays in `paths`, and is begun again."""
    while paths:
        message.text = f"Exhibit {len(stands) - len(paths) + 1} of {len(stands)}. Walk off whenever you like"
        await glide(paths[0])
        await app.sleep(PAUSE)
        del paths[0]


async def visit() -> None:
    while paths:
        app.camera = guide
        await app.first_of(guide_round(), app.on_press("leave"))
        player[Character].teleport(guide.position - 1.6 * up)
        app.camera, player.yaw, eye.pitch = eye, guide.yaw, guide.pitch
        message.text = "On your own. T rejoins the tour" if paths else "That was the tour. Stay and look around"
        if paths:
            await app.on_press("t")


app.start(visit())
if options.video:
    with app:
        app.record(options.video, seconds=sum(path.length / PACE + PAUSE for path in paths))
else:
    app.run()
