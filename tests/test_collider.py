import numpy as np
import pytest
from pytest import approx

from engine import App, Body, Character, PhysicsError, Sphere
from splat_plugin import HOUSE, SplatCollider, SplatPlugin, Splats


@pytest.fixture(scope="module")
def house():
    with App([SplatPlugin()], headless=True) as app:
        app.scene.spawn(Splats(HOUSE), SplatCollider())
        yield app


def walk_along(app, points):
    """Where a walker is as it gives up on each point after the first."""
    walker, reached = app.scene.spawn(Character(), position=points[0]), []
    for point in np.array(points[1:], float):
        for _ in range(int(40 * np.linalg.norm(point - walker.position)) + 20):
            ahead = (point - walker.position) * (1, 0, 1)
            walker[Character].move(ahead / max(np.linalg.norm(ahead), 0.1) * 2)
            app.step()
        reached.append(walker.position)
    walker.destroy()
    return np.array(reached)


def test_through_the_doors_and_up_the_stairs_of_the_house(house):
    indoors = [(2.2, 0, -1.9), (-1.7, 0, -1.9), (-1.7, 0, 4)]
    path = [*indoors, (-1, 0, 8.1), (2.5, 1.08, 8.1)]
    assert walk_along(house, path) == approx(np.array(path[1:]), abs=0.05)


def test_its_walls_stop_a_walker_and_a_ball(house):
    assert walk_along(house, [(-2, 0, 5.5), (-9, 0, 5.5)])[0] == approx((-5.75, 0, 5.5), abs=0.06)
    ball = house.scene.spawn(Sphere(0.06), Body(velocity=(0, 0, 30)), position=(-2, 1.5, 5))
    house.step(3)
    assert ball.position.y == approx(0.06, abs=0.03) and ball.position.z < 9


def test_a_collider_needs_splats(splat_app):
    splat_app.scene.spawn(SplatCollider())
    with pytest.raises(PhysicsError, match="no Splats"):
        splat_app.step()
