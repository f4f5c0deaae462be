"""Keeps a skin whole when one of its joints is destroyed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.component import Component

if TYPE_CHECKING:
    from engine.model.component import Model

STUMP_SCALE = 1e-4  # not zero, which would leave its vertices no normals


class Bone(Component):
    """On each joint. What a destroyed joint bore shrinks to a stump, where its limb began."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def detached(self) -> None:
        joint = limb = self.entity
        if joint.alive or not (self._model._parts and self._model.entity.alive):
            return
        while limb.parent and not limb.parent.alive:
            limb = limb.parent
        stump = joint.scene.spawn(name="stump", parent=limb.parent, position=limb.position, scale=STUMP_SCALE)
        stump.add(Bone(self._model))
        stump.saved = False
        self._model._stumps.append(stump)
        for part in self._model.parts:
            if skin := part.skin:
                part.skin = skin._replace(joints=[stump if one is joint else one for one in skin.joints])
                self.app.meshes.put(part)
