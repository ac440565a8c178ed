"""Counting DRA devices. Which class a device belongs to takes CEL, so all of them count."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from webhook.decode.sources import DEVICE_CLASSES, SLICES
from webhook.model.lookup import Absent
from webhook.model.records import DeviceClass, Slice
from webhook.model.vendors import DEVICE_CLASS_PREFIX
from webhook.state import ClusterState


class Devices:
    """What the cluster's DRA classes and slices offer."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state

    @property
    def classes(self) -> Mapping[str, DeviceClass]:
        return self._state.all(DEVICE_CLASSES)

    @cached_property
    def class_names(self) -> set[str]:
        """The resource names that stand for a class's devices."""
        implicit = {DEVICE_CLASS_PREFIX + name for name in self.classes}
        return implicit | {each.extended_resource for each in self.classes.values()}

    def lacks_class(self, name: str) -> bool:
        return isinstance(self._state.get(DEVICE_CLASSES, name), Absent)

    @property
    def doubt(self) -> str:
        """Why too few devices prove nothing, or nothing if they do."""
        if unreadable := self._state.unreadable.get(SLICES):
            return unreadable
        return "" if self._state.all(SLICES) else "no DRA driver has published devices yet"


def by_pool(slices: Iterable[Slice]) -> list[list[Slice]]:
    pools = defaultdict(list)
    for each in slices:
        pools[each.pool].append(each)
    return list(pools.values())


def count_devices(slices: Iterable[Slice]) -> int | None:
    """The most requests that these slices can serve; None where counting proves nothing."""
    devices = 0
    for pool in by_pool(slices):
        generation = max(each.generation for each in pool)
        current = [each for each in pool if each.generation == generation]
        if any(each.shareable or each.slices_in_pool > len(current) for each in current):
            return None
        devices += sum(each.devices for each in current)
    return devices
