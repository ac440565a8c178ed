"""An Inventory from one reading of a cluster, live or saved."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

import msgspec

from webhook.config import Config
from webhook.decode.base import Json, Object, convert, type_of
from webhook.decode.sources import Source
from webhook.inventory.builder import Builder, compact
from webhook.inventory.view import Inventory
from webhook.model.errors import BadInputError, ForbiddenError, NotCapturedError
from webhook.model.records import Malformed, Record
from webhook.watched import NODES, SOURCES

R = TypeVar("R")

_BY_TYPE = {(source.group, source.kind): source for source in SOURCES}
# The ConfigMaps that people write, by name. An autoscaler's status is not among them.
_SETTINGS = {s.only[1]: s for s in SOURCES if s.only and s.kind == "ConfigMap" and not s.sign}


class Reader(Protocol):
    def objects(self, source: Source[Any], namespace: str = "") -> Iterator[msgspec.Raw | Json]:
        """Nothing if the cluster lacks the API.

        Raises ForbiddenError if it can't be read, and NotCapturedError if it wasn't saved.
        """


def shaped(source: Source[Any], item: msgspec.Raw | Json) -> Any:
    """The item as the source's shape. Raises BadInputError."""
    if isinstance(item, msgspec.Raw):
        try:
            return msgspec.json.decode(item, type=source.shape)
        except msgspec.ValidationError:
            item = msgspec.json.decode(item)
    return convert(item, source.shape)


def record_of(source: Source[R], item: msgspec.Raw | Json) -> tuple[str, R | Malformed | None]:
    """The object's key, and what is kept of it."""
    try:
        obj = shaped(source, item)
        return source.key(obj), source.decode(obj)
    except BadInputError as error:
        plain = msgspec.json.decode(item) if isinstance(item, msgspec.Raw) else item
        try:
            return source.key(convert(plain, Object)), Malformed(str(error))
        except BadInputError:
            return "?", Malformed(str(error))


def load_inventory(
    reader: Reader,
    config: Config,
    applied: Iterable[tuple[Source[Record], str, Record | None]] = (),
) -> Inventory:
    """`applied` holds objects that count as if they were in the cluster already."""
    builder = Builder(config)
    for source in SOURCES:
        try:
            pairs = (record_of(source, item) for item in reader.objects(source))
            records = {key: compact(record) for key, record in pairs if record}
            builder.replace_all(source, records)
            for key, record in records.items():
                # An API server never sends such a node, so it is a slip in a saved file.
                if source is NODES and isinstance(record, Malformed):
                    raise BadInputError(f"the cluster's Node {key} can't be read: {record.cause}")
        except ForbiddenError as error:
            if source is NODES:
                raise
            builder.set_unreadable(source, str(error))
        except NotCapturedError:
            builder.set_uncaptured(source)
    for source, key, added in applied:
        if added:
            builder.put(source, key, added)
    return builder.build()


def as_applied(obj: Json, namespace: str) -> tuple[Source[Record], str, Record | None] | None:
    """What a manifest would add to the inventory, if anything. Raises BadInputError."""
    name = convert(obj, Object).metadata.name if type_of(obj) == ("", "ConfigMap") else ""
    source = _SETTINGS.get(name) or _BY_TYPE.get(type_of(obj))
    # A Node's status is the kubelet's, so applying a Node manifest adds no capacity.
    if source is None or source is NODES or (source.only and name not in _SETTINGS):
        return None
    shape = shaped(source, obj)
    return source, source.key(shape, namespace), source.decode(shape)
