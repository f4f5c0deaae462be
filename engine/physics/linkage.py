"""Keeps joints fastened while their solids come and go."""

from collections.abc import Collection

from engine.entity import Entity
from engine.physics.body import Body
from engine.physics.joints import Joint


class Linkage:
    def __init__(self) -> None:
        self._ends: dict[Joint, list[Entity]] = {}
        self._by_slot: dict[int, dict[Joint, None]] = {}
        self._loose: dict[Joint, None] = {}
        self._led: set[Joint] = set()
        """Those that have just moved their own entities."""
        self._turning: list[Joint] = []

    def of(self, entity: Entity) -> Collection[Joint]:
        """The joints at either end of which it is."""
        return self._by_slot.get(entity.slot, ())

    def anchors(self, entity: Entity) -> bool:
        """Whether joints tie it, by way of any other bodies, to something that is not dynamic."""
        tied = [entity]
        for one in tied:
            for joint in self.of(one):
                if joint.other is None or not all(map(_is_dynamic, self._ends[joint])):
                    return True
                tied += [end for end in self._ends[joint] if end not in tied]
        return False

    def add(self, joint: Joint) -> None:
        self._ends[joint] = [joint.entity, joint.other] if joint.other else [joint.entity]
        for end in self._ends[joint]:
            self._by_slot.setdefault(end.slot, {})[joint] = None
        self._loose[joint] = None
        _regroup(self._ends[joint])

    def remove(self, joint: Joint) -> None:
        joint.loosen()
        ends = self._ends.pop(joint, [])
        for end in ends:
            del self._by_slot[end.slot][joint]
            if not self._by_slot[end.slot]:
                del self._by_slot[end.slot]
        self._loose.pop(joint, None)
        _regroup(ends)

    def forget(self, slot: int) -> None:
        """Its entity was destroyed."""
        for joint in list(self._by_slot.get(slot, ())):
            joint.entity.remove(joint)

    def loosen(self, entity: Entity) -> None:
        """Its solid has come, or is about to go."""
        for joint in self.of(entity):
            self._loosen(joint)

    def follow(self, moved: set[int]) -> None:
        led, self._led = self._led, set()
        waiting = [joint for slot in sorted(self._by_slot.keys() & moved) for joint in self._by_slot[slot]]
        for joint in waiting:
            if joint in led or joint in self._led:
                continue
            if not (joint.other and joint.other.slot in moved):
                joint.release()
                self._loosen(joint)
            elif joint.catch_up():
                self._led.add(joint)
                self._loosen(joint)
                moved = moved | {joint.entity.slot}
                waiting += self.of(joint.entity)

    def fasten(self) -> None:
        for joint in list(self._loose):
            del self._loose[joint]  # first, so that one that is refused holds up nothing
            joint.fasten()

    def advance(self, dt: float) -> None:
        self._turning = [joint for joint in self._ends if joint.advance(dt)]

    def measure(self) -> None:
        while self._turning:
            self._turning.pop().measure()

    def close(self) -> None:
        for joint in self._ends:
            joint.loosen()

    def _loosen(self, joint: Joint) -> None:
        joint.loosen()
        self._loose[joint] = None


def _regroup(ends: list[Entity]) -> None:
    """A dynamic body meets other things while it has a joint than while it has none."""
    for end in filter(_is_dynamic, ends):
        end.scene.app.physics.reshape(end)


def _is_dynamic(entity: Entity) -> bool:
    return entity.alive and Body in entity and entity[Body].is_dynamic
