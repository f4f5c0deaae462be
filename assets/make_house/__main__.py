import numpy as np
from scipy.spatial.transform import Rotation

from assets.make_house import backdrop, layout, light
from assets.make_house.parts import Patches
from engine import Array
from splat_plugin import HOUSE, SplatCloud, save
from splat_plugin.sh import SH_CONSTANT, basis

TO_FILE = np.array([-1, -1, 1])  # SOG's habit is y down
THICKNESS = 0.001
EXPOSURE = 1.55


def shine(patches: Patches, brightest: Array) -> Array:
    """SH of degree 1 and 2: a lobe around the ray that each patch mirrors into its brightest light."""
    mirrored = brightest - 2 * np.einsum("nk,nk->n", brightest, patches.normals)[:, None] * patches.normals
    strength = np.linalg.norm(mirrored, axis=1)
    lobes = basis(TO_FILE * mirrored / (strength[:, None] + 1e-9), 2)[:, 1:] * np.repeat([1, 0.7], [3, 5])
    return np.asarray(lobes * (patches.gloss * np.sqrt(strength))[:, None])


def splats(patches: Patches, colors: Array, lobes: Array) -> list[Array]:
    axes = np.stack([patches.along, np.cross(patches.normals, patches.along), patches.normals], axis=2)
    rotations = Rotation.from_matrix(axes * TO_FILE[:, None]).as_quat()
    scales = np.column_stack([patches.sigmas.clip(THICKNESS), np.full(len(colors), THICKNESS)])
    sh = np.hstack([(colors[:, None] ** (1 / 2.2) - 0.5) / SH_CONSTANT, lobes[..., None] * (0.75, 0.72, 0.66)])
    return [patches.centers * TO_FILE, scales, rotations, np.ones(len(colors)), sh]


def main() -> None:
    model = layout.build()
    house, sky = model.patches(), backdrop.dome()
    falling, brightest = light.bake(house, model.boxes, list(layout.LAMPS))
    colors = 1 - np.exp(-EXPOSURE * house.albedo.clip(0, 1) * falling)
    parts = splats(house, colors, shine(house, brightest)), splats(sky, sky.albedo, np.zeros((len(sky.albedo), 8)))
    centers, scales, rotations, opacities, sh = map(np.concatenate, zip(*parts, strict=True))
    save(SplatCloud(centers, scales, rotations, opacities, sh=sh, up="-y"), HOUSE)
    print(f"{HOUSE}: {len(centers):,} splats, {HOUSE.stat().st_size / 1e6:.1f} MB")


main()
