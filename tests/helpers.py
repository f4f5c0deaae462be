"""Clouds to test with, and a renderer written straight from the picture contract to judge them by."""

import subprocess
import sys
import textwrap
import time

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from engine import Body, Box, Camera, Character
from splat_plugin import SplatCloud, sh


def psnr(first, second):
    return -10 * np.log10(np.mean((first / 255 - second / 255) ** 2) + 1e-12)


def look(app, eye, target=(0, 0, 0)):
    app.camera.position = eye
    app.camera.look_at(target)


def add_floor(app, size=40):
    return app.scene.spawn(Box((size, 1, size)), Body(mass=0), position=(0, -0.5, 0))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def start_script(folder, source, **options):
    path = folder / "game.py"
    path.write_text(textwrap.dedent(source))
    return subprocess.Popen([sys.executable, "-u", path], cwd=folder, text=True, stdout=subprocess.PIPE, **options)


def random_cloud(count=400, seed=0, degree=0, size=0.12):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(count, (degree + 1) ** 2, 3))
    terms[:, 1:] *= 0.3
    return SplatCloud(
        random.uniform(-1, 1, (count, 3)),
        size * random.uniform(0.1, 1, (count, 3)),
        random.normal(size=(count, 4)),
        random.uniform(0.05, 1, count),
        sh=terms,
    )


def balls(centers, color, radius=0.1, opacity=1):
    count = len(centers)
    rotations = np.tile([0, 0, 0, 1], (count, 1))
    colors = np.broadcast_to(color, (count, 3))
    return SplatCloud(centers, np.full((count, 3), radius), rotations, np.full(count, opacity), colors)


def sheet(z, color, half=3.0, opacity=1):
    """A wall of splats across the z axis."""
    x, y = np.mgrid[-half:half:0.1, -half:half:0.1].reshape(2, -1)
    return balls(np.column_stack([x, y, np.full_like(x, z)]), color, opacity=opacity)


def columns(cloud):
    return {name: getattr(cloud, name) for name in ("centers", "scales", "rotations", "opacities", "sh")}


def altered(cloud, **changes):
    return SplatCloud(**columns(cloud) | {"up": cloud.up} | changes)


def covariances(cloud):
    axes = Rotation.from_quat(cloud.rotations.copy()).as_matrix() * cloud.scales[:, None]
    return axes @ axes.transpose(0, 2, 1)


def errors(cloud, source):
    """The worst of position, log scale, constant SH, opacity, higher SH, and degrees of rotation. Rows in any order."""
    assert len(cloud) == len(source)
    cloud, terms = cloud.reoriented(source.up), min(cloud.sh.shape[1], source.sh.shape[1])
    centers = cloud.centers + (cloud.origin - source.origin)
    # A format can round two centres to one, so the opacity helps to tell them apart.
    keys = [np.column_stack([c, one.opacities / 100]) for c, one in ((centers, cloud), (source.centers, source))]
    rows = KDTree(keys[0]).query(keys[1])[1]
    cloud, sh = cloud[rows], cloud.sh[rows, :terms] - source.sh[:, :terms]
    apart = np.minimum(*(np.linalg.norm(cloud.rotations + sign * source.rotations, axis=1) for sign in (1, -1)))
    scales = np.log((cloud.scales + 1e-8) / (source.scales + 1e-8))
    gaps = centers[rows] - source.centers, scales, sh[:, 0], cloud.opacities - source.opacities, sh[:, 1:]
    return np.array([np.abs(gap).max(initial=0) for gap in (*gaps, np.degrees(2 * apart))])


def assert_same(cloud, expected):
    """Row by row, and as nearly as float32 allows."""
    assert np.abs(np.sum(cloud.rotations * expected.rotations, axis=1)).min() > 1 - 1e-6
    for name in "centers", "scales", "opacities", "sh":
        np.testing.assert_allclose(getattr(cloud, name), getattr(expected, name), rtol=1e-5, atol=1e-5)


def by_contract(app, *all_splats, size=None):
    """The RGB and depth that the app's camera should see of some `Splats` components, on black."""
    (width, height), lens = size or app.display.size, app.camera[Camera]
    focal, rows = lens.focal_length(height), []
    for splats in all_splats:
        cloud, to_view = splats.cloud, np.linalg.inv(app.camera.world_matrix) @ splats.matrix
        seen = (cloud.centers + cloud.origin) @ to_view[:3, :3].T + to_view[:3, 3]
        axes = to_view[:3, :3] @ (Rotation.from_quat(cloud.rotations.copy()).as_matrix() * cloud.scales[:, None])
        left, _, right = np.linalg.svd(to_view[:3, :3])
        rays = np.tile([0.0, 0, -1], (len(seen), 1)) if lens.ortho_height else seen
        basis = sh.basis(rays / np.linalg.norm(rays, axis=1, keepdims=True) @ left @ right, cloud.sh_degree)
        colors = (0.5 + np.einsum("nk,nkc->nc", basis, cloud.sh)).clip(0)
        rows += zip(seen, axes, cloud.opacities, colors, [cloud.training] * len(cloud), strict=True)

    pixels = np.stack(np.meshgrid(np.arange(width) + 0.5 - width / 2, height / 2 - 0.5 - np.arange(height)), -1)
    rgb, depth, light = np.zeros((height, width, 3)), np.zeros((height, width)), np.ones((height, width))
    for (x, y, z), axes, opacity, color, training in sorted(rows, key=lambda row: -row[0][2]):
        if not lens.near <= -z <= lens.far:
            continue
        limit = 1.3 * np.array([width, height]) / 2 / focal
        slope = np.array([x, y]) / -z
        jacobian, center = focal / -z * np.column_stack([np.eye(2), slope.clip(-limit, limit)]), focal * slope
        if lens.ortho_height:
            jacobian, center = focal * np.eye(2, 3), focal * np.array([x, y])
        covariance = jacobian @ axes @ axes.T @ jacobian.T
        inverse = np.linalg.inv(covariance + 0.3 * np.eye(2))
        if training == "antialiased":
            opacity *= np.sqrt(max(0, np.linalg.det(covariance @ inverse)))
        alpha = np.minimum(0.999, opacity * np.exp(-0.5 * (((pixels - center) @ inverse) * (pixels - center)).sum(-1)))
        alpha[alpha < 1 / 255] = 0
        rgb += (light * alpha)[..., None] * color
        depth += light * alpha * -z
        light *= 1 - alpha
    return (rgb.clip(0, 1) * 255).round(), np.where(light <= 0.5, depth / np.maximum(1 - light, 0.5), np.inf)


def ply_columns(cloud):
    """The columns of a trainer's PLY, by name."""
    table = dict(zip("xyz", cloud.centers.T, strict=True))
    table |= {f"f_dc_{channel}": cloud.sh[:, 0, channel] for channel in range(3)}
    rest = cloud.sh[:, 1:].transpose(2, 1, 0).reshape(-1, len(cloud))
    table |= {f"f_rest_{index}": column for index, column in enumerate(rest)}
    with np.errstate(divide="ignore"):
        table["opacity"] = np.log(cloud.opacities / (1 - cloud.opacities))
        table |= {f"scale_{axis}": np.log(cloud.scales[:, axis]) for axis in range(3)}
    table |= {f"rot_{index}": cloud.rotations[:, index - 1] for index in range(4)}
    return {name: column.copy() for name, column in table.items()}


def write_ply(path, table, encoding="binary_little_endian", newline="\n", header=(), body=b""):
    """`header` and `body` come before the vertex element's."""
    names = {"float32": "float", "float64": "double", "uint8": "uchar"}
    count = len(next(iter(table.values())))
    lines = ["ply", f"format {encoding} 1.0", *header, f"element vertex {count}"]
    lines += [*(f"property {names[column.dtype.name]} {name}" for name, column in table.items()), "end_header", ""]
    order = ">" if "big" in encoding else "<"
    rows = np.rec.fromarrays(list(table.values()), [(name, c.dtype.newbyteorder(order)) for name, c in table.items()])
    text = "".join(" ".join(map(repr, row)) + newline for row in rows.tolist()).encode() if encoding == "ascii" else b""
    path.write_bytes(newline.join(lines).encode() + body + (text or rows.tobytes()))
    return path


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
