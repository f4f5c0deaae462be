"""Explores a place on foot, and saves what it saw with a plan of the floor."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine import Array, Character, Entity, FloorMap, best_view
from splat_plugin.progress import Progress

STOPS = 8
SPEED = 3
STRAY = 2.5  # metres from the scan
PLAN_PIXELS = 1000
PAPER, OTHER_FLOOR, LOW, HIGH, INK = (38, 41, 46), (84, 88, 95), (120, 190, 160), (240, 230, 170), (215, 70, 50)


def tour(player: Entity, sights: Array, folder: Path, progress: Progress) -> int:
    """Writes 0.png, 1.png, ... and plan.png, and says how many stops there were. `sights` are points of the scan."""
    from scipy.spatial import KDTree  # slow to import

    app, character = player.scene.app, player[Character]
    floors = character.floors()
    regions, here = floors.regions(character.radius), floors.nearest(player.position, character.radius)
    reachable = np.flatnonzero(regions == regions[here]) if here is not None else np.empty(0, int)
    # The ground that is laid around a lone object goes on far beyond anything to see.
    near_sights = reachable[np.ravel(KDTree(sights).query(floors.points[reachable], [1])[0]) < STRAY]
    is_object = 0 < len(near_sights) < len(reachable) / 2
    reachable = near_sights if is_object else reachable
    app.capture().save(folder / "0.png")
    stops, track = [player.position], [player.position]
    goals = _far_apart(floors, reachable, player.position)
    while goals:
        goal = goals.pop(int(np.linalg.norm(np.array(goals) - player.position, axis=1).argmin()))
        character.walk_to(goal, SPEED)
        while character.travelling:
            app.step(0.1)
            track.append(player.position)
        if np.linalg.norm(np.array(stops) - player.position, axis=1).min() > 1:
            if is_object:
                app.camera.look_at(np.median(sights, axis=0))
            else:
                player.yaw = best_view(character, player.position, floors.points[reachable])
            app.capture().save(folder / f"{len(stops)}.png")
            stops.append(player.position)
        progress(1 - len(goals) / STOPS)
    _plan(floors, reachable, np.array(track), np.array(stops)).save(folder / "plan.png")
    return len(stops)


def _far_apart(floors: FloorMap, reachable: Array, start: Array) -> list[Array]:
    """Open spots, each as far as can be from those before it."""
    if not len(reachable):
        return []
    clearance = floors.clearance[reachable]
    points = floors.points[reachable[clearance >= min(1.5, np.percentile(clearance, 60))]]
    chosen: list[Array] = []
    away = np.linalg.norm(points - start, axis=1)
    while len(chosen) < STOPS - 1 and away.max() > 1.5:
        chosen.append(points[away.argmax()])
        away = np.minimum(away, np.linalg.norm(points - chosen[-1], axis=1))
    return chosen


def _plan(floors: FloorMap, reachable: Array, track: Array, stops: Array) -> Image.Image:
    """From above, with -z at the top. What can be reached is coloured by its height."""
    floor = np.vstack([floors.points[reachable], track])
    low, high = floor.min(axis=0) - 1, floor.max(axis=0) + 1
    origin = floors.points[0] - np.ceil((floors.points[0] - low) / floors.cell + 0.5) * floors.cell + floors.cell / 2
    pixels = np.full((*np.ceil((high - origin)[[2, 0]] / floors.cell).astype(int), 3), PAPER, np.uint8)
    near = floors.points[((floors.points > low) & (floors.points < high)).all(axis=1)]
    shades = (floors.points[reachable, 1:2] - low[1] - 1) / max(high[1] - low[1] - 2, 1)
    for points, color in (near, OTHER_FLOOR), (floors.points[reachable], LOW + shades * np.subtract(HIGH, LOW)):
        x, _, z = ((points - origin) / floors.cell).astype(int).T
        pixels[z, x] = color

    zoom = max(1, PLAN_PIXELS // max(pixels.shape))
    image = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    draw, font, per_metre = ImageDraw.Draw(image), ImageFont.load_default(16), zoom / floors.cell
    draw.line(((track - origin)[:, ::2] * per_metre).ravel().tolist(), INK, 2)
    for number, (x, z) in enumerate(((stops - origin)[:, ::2] * per_metre).tolist()):
        draw.ellipse((x - 11, z - 11, x + 11, z + 11), INK)
        draw.text((x, z), str(number), "white", font, "mm")
    draw.line((10, image.height - 10, 10 + per_metre, image.height - 10), "white", 3)
    draw.text(
        (16 + per_metre, image.height - 10),
        f"1 m; {len(reachable) * floors.cell**2:.0f} square metres reachable",
        "white",
        font,
        "lm",
    )
    return image
