"""The component that shows a glTF file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from engine.component import Component, Setting
from engine.events import Event
from engine.maths import Numbers, Vector, finite, flag, not_negative, vector
from engine.mesh import Drawable, Skin
from engine.model.animator import Animator, Playback
from engine.model.blueprint import Node, Primitives, read_blueprint
from engine.model.bones import Bone
from engine.physics.shape import Shape

if TYPE_CHECKING:
    from engine.entity import Entity


NodePose: TypeAlias = tuple[int, str, Numbers, Numbers, Numbers]
"""A node's place among the nodes, its name, position, rotation and scale."""


class Part(Drawable):
    """A primitive of a model. A node's first is on the node's entity, and any others are on children of that."""

    def __init__(self, owner: Entity, mesh: Primitives, index: int) -> None:
        geometry, surface = mesh.parts[index]
        super().__init__(geometry, surface.color, **surface.look)
        self._owner, self._mesh, self._index = owner, mesh, index

    @property
    def owner(self) -> Entity:
        return self._owner

    def shape(self) -> Shape:
        return super().shape() if self._index else Shape(self._mesh.whole)


class Model(Component):
    """A .gltf or .glb file. Its nodes become descendants of the entity. `animation` is a clip to play at once."""

    visible = Setting(flag)
    shadows = Setting(flag)

    def __init__(
        self,
        path: str | os.PathLike[str],
        animation: str | None = None,
        *,
        loop: bool = True,
        speed: float = 1,
        visible: bool = True,
        shadows: bool = True,
    ) -> None:
        self._path = Path(os.path.abspath(path))  # noqa: PTH100 - resolving a link would part it from its side files
        self._blueprint = read_blueprint(self._path)
        self._nodes: list[Entity] = []
        self._stumps: list[Entity] = []
        self._parts: list[Part] = []
        self._animator: Animator | None = None
        self._playback: Playback | None = None
        self._poses: Sequence[NodePose] = ()
        """From a scene file, until it is attached."""
        self.ended = Event()
        self.visible, self.shadows = visible, shadows
        if animation is not None:
            self.play(animation, loop=loop, speed=speed)

    @property
    def path(self) -> Path:
        return self._path

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """The lowest and highest corners of a box around it at rest, in the entity's frame."""
        low, high = self._blueprint.bounds
        return vector(low), vector(high)

    @property
    def parts(self) -> tuple[Drawable, ...]:
        """Its meshes, whose `color` and other settings are this copy's own."""
        return tuple(part for part in self._parts if part.is_attached)

    @property
    def animations(self) -> dict[str, float]:
        """The names of its clips, and how many seconds each takes."""
        return {name: clip.seconds for name, clip in self._blueprint.rig.clips.items()}

    @property
    def animation(self) -> str | None:
        """The name of the clip that is playing. Assigning it plays or stops."""
        return self._playback.name if self._playback else None

    @animation.setter
    def animation(self, name: str | None) -> None:
        self.stop() if name is None else self.play(name)

    @property
    def loop(self) -> bool:
        """Whether the clip that is playing repeats."""
        return self._playback.loop if self._playback else True

    @property
    def speed(self) -> float:
        """Of the clip that is playing."""
        return self._playback.speed if self._playback else 1

    def play(self, name: str, *, loop: bool = True, speed: float = 1, fade: float = 0) -> Playback:
        """Start a clip, blending into it over `fade` seconds. One that is playing goes on, at the new speed."""
        clips, fade = self._blueprint.rig.clips, not_negative(fade, "fade")
        if name not in clips:
            raise ValueError(f"{self._path.name} has no animation {name!r}, only {list(clips)}")
        loop, speed = bool(loop), finite(speed, "speed")
        if self._playback and self._playback.name == name:
            self._playback.loop, self._playback.speed = loop, speed
            return self._playback
        before = self._playback
        playback = self._playback = Playback(name, clips[name], loop, speed)
        playback.when_done(lambda: self._drop(playback))
        if self._nodes:
            self._animate(playback, fade)
        if before:
            before.cancel()
        return playback

    def stop(self) -> None:
        """Hold the present pose."""
        if self._playback:
            self._playback.cancel()

    def on_end(self, which: str | Callable[..., object] | None = None) -> Any:
        """Decorate a function to be given the name of each clip that plays to its end, or only of that one."""
        return self.ended.subscribe(which)

    def shape(self) -> Shape:
        """What a `Body` on the same entity collides as: all of its triangles, at rest."""
        return Shape(self._blueprint.whole)

    def to_saved(self) -> dict[str, Any]:
        """With how far its clip has got, and the poses of the nodes that have been moved otherwise."""
        state = {"time": self._playback and self._playback.time, "poses": tuple(self._moved_nodes())}
        return super().to_saved() | {name: value for name, value in state.items() if value}

    @classmethod
    def from_saved(cls, values: dict[str, Any]) -> Self:
        model = super().from_saved({name: value for name, value in values.items() if name not in ("time", "poses")})
        model._poses = values.get("poses", ())
        if model._playback and "time" in values:
            model._playback.time = min(not_negative(values["time"], "time"), model._playback.clip.seconds)
        return model

    def attached(self) -> None:
        blueprint, transforms = self._blueprint, self.entity.scene.transforms
        for node in blueprint.nodes:
            parent = self.entity if node.parent is None else self._nodes[node.parent]
            self._nodes.append(self.entity.scene.spawn(name=node.name, parent=parent))
        slots = [entity.slot for entity in self._nodes]
        transforms.positions[slots], transforms.rotations[slots], transforms.scales[slots] = blueprint.rest
        for node, entity in zip(blueprint.nodes, self._nodes, strict=True):
            if node.mesh:
                self._add_parts(node, node.mesh, entity)
        for joint in {joint for node in blueprint.nodes if node.binding for joint in node.binding.joints}:
            self._nodes[joint].add(Bone(self))
        self._restore_poses()
        if self._playback:
            self._animate(self._playback, fade=0)
        self.app.physics.reshape(self.entity)

    def changed(self, setting: str) -> None:
        for part in self.parts:
            setattr(part, setting, getattr(self, setting))

    def detached(self) -> None:
        nodes = self._nodes + self._stumps
        self._nodes, self._stumps, self._parts, self._animator = [], [], [], None
        self.app.physics.reshape(self.entity)
        for node in nodes:
            node.destroy()

    def _add_parts(self, node: Node, mesh: Primitives, entity: Entity) -> None:
        binding = node.binding
        skin = Skin([self._nodes[joint] for joint in binding.joints], binding.inverse_binds) if binding else None
        for index, (geometry, surface) in enumerate(mesh.parts):
            part = Part(self.entity, mesh, index)
            part.skin = None if geometry.joints is None else skin
            part.visible, part.shadows = self.visible, self.shadows
            (entity.scene.spawn(name=surface.name, parent=entity) if index else entity).add(part)
            self._parts.append(part)

    def _moved_nodes(self) -> Iterator[NodePose]:
        blueprint = self._blueprint
        playing = set(np.concatenate(blueprint.rig.nodes).tolist()) if self._playback else ()
        for place, entity in enumerate(self._nodes):
            if entity.alive and entity.is_part and place not in playing:
                position, rotation, scale = pose = entity.position, entity.rotation, entity.scale
                if not all(np.array_equal(now, rest[place]) for now, rest in zip(pose, blueprint.rest, strict=True)):
                    yield place, blueprint.nodes[place].name, tuple(position), tuple(rotation), tuple(scale)

    def _restore_poses(self) -> None:
        poses, self._poses = self._poses, ()
        for place, name, *pose in poses:
            if 0 <= place < len(self._nodes) and (node := self._nodes[place]).name == name:  # or the file has changed
                node.position, node.rotation, node.scale = pose

    def _animate(self, playback: Playback, fade: float) -> None:
        self._animator = self._animator or Animator(self.entity, self._blueprint.rig, self._nodes, self._end)
        self._animator.play(playback, fade)
        self.scope.adopt(playback)

    def _drop(self, playback: Playback) -> None:
        if playback is self._playback:
            self._playback = None
            if self._animator:
                self._animator.halt()

    def _end(self, playback: Playback) -> None:
        entity = self.entity
        playback.finish(None)
        self.ended.emit(playback.name, about=playback.name, source=entity)
