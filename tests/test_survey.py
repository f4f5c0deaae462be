import numpy as np
import places
import pytest
from helpers import altered, random_cloud
from pytest import approx
from scipy.spatial.transform import Rotation

from splat_plugin import find_up, load
from splat_plugin.axes import righting_matrix
from splat_plugin.survey.scale import estimate_scale
from splat_plugin.survey.up import estimate_up

PLACES = {"flat": places.flat, "roofless": lambda: places.flat(ceiling=False), "hill": lambda: places.hillside(15)}


def worst_error(cloud, up, turns):
    turns = [Rotation.random(rng=seed) for seed in range(turns)]
    return max(np.degrees(np.arccos(min(1, find_up(places.turned(cloud, turn)) @ turn.apply(up)))) for turn in turns)


@pytest.mark.parametrize("name", PLACES)
def test_up_is_found_from_any_direction_and_a_hillside_keeps_its_slope(name):
    assert worst_error(PLACES[name](), (0, 1, 0), turns=5) < 2


def test_up_of_a_real_scan(shared):
    assert worst_error(load(shared / "scans/playbot", level=2), (0, -1, 0), turns=8) < 3


@pytest.mark.parametrize(
    "make", [lambda: random_cloud(5000, size=0.02), lambda: random_cloud(3), lambda: places.hillside(12, trees=0)]
)
def test_with_nothing_to_go_by_it_is_the_clouds_own(make):
    estimate = estimate_up(altered(make(), up="+y"))
    assert not estimate.sure and estimate.up.tolist() == [0, 1, 0]


def test_any_direction_is_righted_and_the_heading_is_steady_near_minus_y():
    for up in np.random.default_rng(0).normal(size=(50, 3)):
        assert righting_matrix(up)[:3, :3] @ up == approx((0, np.linalg.norm(up), 0))
    assert righting_matrix((0, -1, 0.01)) == approx(righting_matrix("-y"), abs=0.02)


@pytest.mark.parametrize(
    ("name", "size", "least", "most"),
    [
        ("flat", 1, 1, 1),
        ("flat", 20, 0.95, 1.05),
        ("flat", 0.3, 0.95, 1.05),
        ("hill", 1, 1, 1),
        ("roofless", 1, 1, 1),
        ("hill", 100, 0.3, 1),
    ],
)
def test_a_metric_scan_is_kept_and_others_are_brought_to_life_size(name, size, least, most):
    scale = estimate_scale(places.turned(PLACES[name](), Rotation.identity(), size), places.Y)
    assert least <= scale.factor * size <= most
