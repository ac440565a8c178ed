"""Writing a cluster to one file. An object keeps only its source's shape, so no env or args."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Raw

from webhook.config import Config
from webhook.decode.base import Json
from webhook.decode.sources import Source
from webhook.diagnosis.activity import ACTIVITY_SOURCES
from webhook.files.saved import FORMAT_VERSION, SNAPSHOT_API_VERSION, SNAPSHOT_KIND, Header
from webhook.inventory.loading import Reader, shaped
from webhook.model.errors import BadInputError, ForbiddenError, NotCapturedError
from webhook.watched import NODES, SOURCES


class Snapshot:
    def __init__(self, reader: Reader, namespace: str) -> None:
        """`namespace` is the one to fall back on where all of them can't be read."""
        self._reader = reader
        self._namespace = namespace
        self.unreadable: dict[str, str] = {}
        self.partial: dict[str, str] = {}
        self.count = 0
        self._captured: list[str] = []

    def write(self, write: Callable[[bytes], object], config: Config, time: datetime) -> None:
        """One object a line, as they arrive. The header goes last: only then is it known."""
        write(b'{"items":[')
        for source in (*SOURCES, *ACTIVITY_SOURCES):
            for obj in self._readable(source):
                write((b",\n" if self.count else b"\n") + msgspec.json.encode(obj))
                self.count += 1
        header = Header(
            SNAPSHOT_API_VERSION,
            SNAPSHOT_KIND,
            FORMAT_VERSION,
            time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            msgspec.to_builtins(config),
            self.unreadable,
            self.partial,
            tuple(self._captured),
        )
        write(b"\n],\n" + msgspec.json.encode(header).removeprefix(b"{") + b"\n")

    def _readable(self, source: Source[Any], namespace: str = "") -> Iterator[Json]:
        try:
            yield from filter(
                None, (_kept(source, i) for i in self._reader.objects(source, namespace))
            )
            if namespace:
                self.partial[source.name] = namespace
            self._captured.append(source.name)
        except NotCapturedError:
            return
        except ForbiddenError as error:
            if source is NODES:
                raise
            self.unreadable[source.name] = str(error)
            if not namespace and source in ACTIVITY_SOURCES:
                yield from self._readable(source, self._namespace)


def _kept(source: Source[Any], item: Raw | Json) -> Json | None:
    """None for an object that no command would look at."""
    try:
        obj = shaped(source, item)
        if source.decode(obj) is None:
            return None
        plain = msgspec.to_builtins(obj)
    except BadInputError:
        # It is kept with its fault, so that it is the same doubt as in the cluster.
        whole = msgspec.json.decode(item) if isinstance(item, Raw) else item
        plain = _pruned(whole, msgspec.inspect.type_info(source.shape))
    _drop_unread_metadata(plain, source.annotations)
    # Readers go by group and kind, whichever version the server spoke.
    return {"apiVersion": f"{source.group}/v1".lstrip("/"), "kind": source.kind, **plain}


def _drop_unread_metadata(value: object, prefixes: tuple[str, ...]) -> None:
    """At any depth, because pod templates have metadata too."""
    if isinstance(value, list | tuple):
        for item in value:
            _drop_unread_metadata(item, prefixes)
    elif isinstance(value, dict):
        if isinstance(metadata := value.get("metadata"), dict):
            metadata.pop("resourceVersion", None)
            notes = metadata.pop("annotations", None)
            keys = [k for k in notes if k.startswith(prefixes)] if isinstance(notes, dict) else []
            if keys and notes:
                metadata["annotations"] = {key: notes[key] for key in keys}
        for key, item in value.items():
            if key not in ("metadata", "status", "containers"):
                _drop_unread_metadata(item, prefixes)


def _pruned(value: Any, expected: Any) -> Any:
    """Only the fields of the expected type. A map or list in the wrong place is emptied."""
    types = msgspec.inspect
    match expected, value:
        case types.UnionType(), dict() | list():
            return _pruned(value, expected.types[0])
        case types.StructType(), dict():
            fields = {field.encode_name: field.type for field in expected.fields}
            return {k: _pruned(v, fields[k]) for k, v in value.items() if k in fields}
        case types.DictType(), dict():
            return {k: _pruned(v, expected.value_type) for k, v in value.items()}
        case types.VarTupleType() | types.ListType(), list():
            return [_pruned(item, expected.item_type) for item in value]
        case _, dict() | list():
            return type(value)()
    return value
