"""A skinned duckling, half a metre high, that stands on its origin and looks along -z."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from assets.make_props.glb import Finish, Glb, egg
from engine import Array

SIDES = {"Left": -1, "Right": 1}
JOINTS: dict[str, tuple[str | None, tuple[float, float, float]]] = {
    "Root": (None, (0, 0, 0)),
    "Body": ("Root", (0, 0.12, 0)),
    "Head": ("Body", (0, 0.29, -0.05)),
    "Eyes": ("Head", (0, 0.395, -0.15)),
    "Tail": ("Body", (0, 0.2, 0.1)),
    **{f"{side}Wing": ("Body", (0.12 * x, 0.235, 0)) for side, x in SIDES.items()},
    **{f"{side}Leg": ("Root", (0.06 * x, 0.13, 0)) for side, x in SIDES.items()},
}
PHASE = np.linspace(0, 2 * np.pi, 49)
Piece = tuple[Trimesh, Array]
Tracks = dict[tuple[str, str], Array]


def build() -> bytes:
    glb = Glb("Duckling")
    down = [_trunk(), _on("Head", egg((0, 0.37, -0.06), (0.115, 0.108, 0.11)))]
    down += [_on("Head", egg((0, 0.48, z), (0.009, 0.03, 0.012), pitch)) for z, pitch in ((-0.08, -25), (-0.05, 25))]
    horn = [_on("Head", egg((0, y, -0.17), (0.05, 0.014, depth))) for y, depth in ((0.352, 0.055), (0.337, 0.042))]
    wings, eyes, glints, cheeks = [], [], [], []
    for side, x in SIDES.items():
        wings.append(_on(f"{side}Wing", egg((0.13 * x, 0.195, 0.02), (0.025, 0.062, 0.09), 20)))
        horn.append(_on(f"{side}Leg", egg((0.06 * x, 0.06, 0), (0.013, 0.06, 0.013))))
        horn.append(_on(f"{side}Leg", egg((0.063 * x, 0.012, -0.035), (0.043, 0.012, 0.062))))
        eyes.append(_on("Eyes", egg((0.052 * x, 0.397, -0.149), (0.016, 0.021, 0.012))))
        glints.append(_on("Eyes", egg((0.052 * x + 0.004, 0.405, -0.159), 0.005)))
        cheeks.append(_on("Head", egg((0.074 * x, 0.356, -0.129), (0.021, 0.016, 0.019))))
    _add(glb, Finish("#ffdc4a", 0.9), down)
    _add(glb, Finish("#f8c630", 0.9), wings)
    _add(glb, Finish("#ff8420", 0.45), horn)
    _add(glb, Finish("#18120e", 0.15), eyes)
    _add(glb, Finish("#ffffff"), glints)
    _add(glb, Finish("#ff9f80", 0.9), cheeks)
    glb.rig(JOINTS)
    for name, seconds, tracks in ("Idle", 4, _idle()), ("Walk", 0.5, _walk()), ("Cheer", 0.6, _cheer()):
        glb.animate(name, np.linspace(0, seconds, len(PHASE)), tracks)
    return bytes(glb)


def _on(joint: str, shape: Trimesh) -> Piece:
    return shape, np.tile(np.equal(list(JOINTS), joint), (len(shape.vertices), 1)).astype(float)


def _trunk() -> Piece:
    """Its back is drawn out into a tail, which bends with a joint of its own."""
    shape = egg((0, 0.19, 0), (0.135, 0.12, 0.15))
    tail = (shape.vertices[:, 2:] / 0.15).clip(0) ** 4
    shape.vertices = shape.vertices + tail * (0, 0.085, 0.05)
    return shape, (1 - tail) * _on("Body", shape)[1] + tail * _on("Tail", shape)[1]


def _add(glb: Glb, finish: Finish, pieces: Sequence[Piece]) -> None:
    glb.add(finish, [shape for shape, _ in pieces], np.vstack([weights for _, weights in pieces]))


def _turn(joint: str, pitch: Array | float = 0, yaw: Array | float = 0, roll: Array | float = 0) -> Tracks:
    angles = np.column_stack(np.broadcast_arrays(yaw, pitch, roll, PHASE)[:3])
    return {(joint, "rotation"): Rotation.from_euler("YXZ", angles, degrees=True).as_quat()}


def _flap(degrees: Array) -> Tracks:
    return _turn("LeftWing", roll=-degrees) | _turn("RightWing", roll=degrees)


def _hop(metres: Array) -> Tracks:
    return {("Root", "translation"): np.outer(metres, (0, 1, 0))}


def _idle() -> Tracks:
    """It breathes, looks about with its head on one side, wags and blinks."""
    glance, blink = np.tanh(2 * np.sin(PHASE)), np.arange(len(PHASE)) % 30 == 9
    tracks = _turn("Head", 12, 22 * glance, 12 * glance) | _turn("Body", 2 * np.sin(2 * PHASE))
    tracks |= _turn("Tail", yaw=25 * np.sin(12 * PHASE) * np.sin(PHASE / 2) ** 8) | _flap(4 + 4 * np.sin(2 * PHASE))
    return tracks | {("Eyes", "scale"): 1 - np.outer(blink, (0, 0.9, 0))}


def _walk() -> Tracks:
    swing, sway = np.sin(PHASE), np.cos(PHASE)
    tracks = _turn("LeftLeg", 40 * swing) | _turn("RightLeg", -40 * swing) | _hop(0.015 * sway**2)
    tracks |= _turn("Body", -8, 7 * swing, -11 * sway) | _turn("Head", 10, -5 * swing, 7 * sway)
    return tracks | _turn("Tail", yaw=20 * sway) | _flap(30 + 12 * np.sin(2 * PHASE))


def _cheer() -> Tracks:
    return _hop(0.14 * np.sin(PHASE / 2)) | _flap(75 - 40 * np.cos(3 * PHASE)) | _turn("Head", 20)
