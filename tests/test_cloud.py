import numpy as np
import pytest
from helpers import altered, assert_same, columns, covariances, random_cloud
from pytest import approx
from scipy.special import sph_harm_y

from splat_plugin import SplatCloud, sh


def test_a_cloud_keeps_its_own_frozen_copy():
    arrays = {name: array.copy() for name, array in columns(random_cloud(3)).items()}
    cloud = SplatCloud(**arrays)
    arrays["centers"][:] = 9
    assert cloud.bounds.max() < 1 and cloud.up == "+y"
    with pytest.raises(ValueError, match="read-only"):
        cloud.centers[0] = 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scales": np.ones((2, 3))}, r"scales must have shape \(3, 3\)"),
        ({"scales": -np.ones((3, 3))}, "after exp"),
        ({"sh": np.ones((3, 5, 3))}, "K one of"),
        ({"colors": np.ones((3, 3))}, "either"),
        ({"up": "north"}, "up must be"),
        ({"training": "mip"}, "training must be"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        altered(random_cloud(3), **changes)


@pytest.mark.parametrize("rows", [np.arange(9) % 2 == 0, slice(7, 1, -2), [3, 3, -1], [], 4])
def test_it_is_indexed_like_an_array(rows):
    cloud = altered(random_cloud(9, degree=1), up="+z", training="antialiased", origin=(5e6, 0, 0))
    some, picked = cloud[rows], np.atleast_1d(np.arange(9)[rows])
    assert all(np.array_equal(array, columns(cloud)[name][picked]) for name, array in columns(some).items())
    assert (some.up, some.training, some.origin[0], some.sh.flags.writeable) == ("+z", "antialiased", 5e6, False)


@pytest.mark.parametrize("rows", [np.ones(8, bool), 9, (1, 2)])
def test_an_index_that_does_not_fit(rows):
    with pytest.raises(IndexError):
        random_cloud(9)[rows]


@pytest.mark.parametrize("seed", range(6))
def test_any_matrix_maps_centres_and_covariances(seed):
    cloud, matrix = random_cloud(50, seed), np.eye(4)
    matrix[:3] = np.random.default_rng(seed).normal(size=(3, 4))
    if seed % 2:
        matrix[:3, :3] = 2 * np.linalg.qr(matrix[:3, :3])[0] * (-1) ** (seed // 2)
    moved, linear = cloud.transformed(matrix), matrix[:3, :3]
    assert moved.centers == approx(cloud.centers @ linear.T + matrix[:3, 3], abs=1e-5)
    assert covariances(moved) == approx(linear @ covariances(cloud) @ linear.T, abs=1e-6)


def test_moving_far_away_and_back_loses_nothing():
    cloud = random_cloud()
    far = cloud.transformed(position=(5e6, 0, 0), rotation=(0, 1, 0, 0))
    assert far.cropped((5e6, -9, -9), (6e6, 9, 9)).centers == approx(
        cloud[cloud.centers[:, 0] < 0].centers * (-1, 1, -1)
    )
    back = far.transformed(position=(5e6, 0, 0), rotation=(0, 1, 0, 0))
    assert_same(back, cloud)
    assert not back.origin.any()


def test_merging_keeps_each_standing_as_it_did():
    first = altered(random_cloud(3), up="-y", origin=(5e6, 0, 0), training="antialiased")
    second = altered(random_cloud(4, degree=2), up="+z", origin=(-5e6, 0, 0))
    both = first.merged(second)
    assert (len(both), both.up, both.sh_degree, both.training) == (7, "-y", 2, "plain")
    assert both.centers[3:] == approx(second.centers[:, [0, 2, 1]] * -1) and not both.sh[:3, 1:].any()
    assert first.merged(first).training == "antialiased"


class Tensor:
    """As one of torch's on a GPU, which numpy cannot take as it is."""

    def __init__(self, values):
        self.detach = self.cpu = lambda: self
        self.float = lambda: values


def test_from_a_trainers_arrays():
    cloud = random_cloud(degree=2)
    trained = {"means": cloud.centers, "scales": np.log(cloud.scales), "quats": 3 * cloud.rotations[:, [3, 0, 1, 2]]}
    trained |= {"opacities": np.log(cloud.opacities / (1 - cloud.opacities))[:, None]}
    trained |= {"sh0": cloud.sh[:, :1], "shN": cloud.sh[:, 1:]}
    assert_same(SplatCloud.from_trainer(**{name: Tensor(values) for name, values in trained.items()}), cloud)
    arrays = cloud.centers, cloud.scales[:, :2], trained["quats"], cloud.opacities, cloud.sh
    flat = SplatCloud.from_trainer(*arrays, activated=True)
    assert (flat.up, flat.training) == ("-y", "2d")
    assert_same(flat, altered(cloud, scales=cloud.scales * (1, 1, 0)))


def test_the_basis_is_the_real_spherical_harmonics():
    polar, azimuth = np.random.default_rng(0).uniform(0, [[np.pi], [2 * np.pi]], (2, 20))
    directions = np.column_stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])
    for index, values in enumerate(sh.basis(directions, 4).T):
        order = index - (band := int(index**0.5)) * (band + 1)
        expected = sph_harm_y(band, abs(order), polar, azimuth) * (2**0.5 if order else 1)
        assert values == approx(expected.imag if order < 0 else expected.real)


def test_clouds_that_are_too_far_apart_are_not_merged():
    with pytest.raises(ValueError, match="5,000,000 apart"):
        random_cloud().merged(altered(random_cloud(), origin=(0, 5e6, 0)))
