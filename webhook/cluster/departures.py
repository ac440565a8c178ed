"""Nodes that were deleted before this replica started, from the node controller's Events.

A replica that saw a node go counts it for an hour more. An Event gives only the name, so one that
started later can't tell what such a node would hold, and has to doubt.
"""

import logging
import time

from webhook.cluster.api import Api, ApiError
from webhook.decode.event import EventObject, event_record
from webhook.decode.sources import Source
from webhook.inventory.builder import MEMORY_SECONDS
from webhook.inventory.loading import record_of
from webhook.inventory.view import Inventory
from webhook.model.activity import Event
from webhook.watched import NODES

log = logging.getLogger(__name__)

# Where Events about objects without a namespace go.
EVENT_NAMESPACE = "default"
_EVENTS = Source("", "Event", "events", EventObject, event_record, namespaced=True)
_SELECTOR = "involvedObject.kind=Node,reason=RemovingNode"


class Departures:
    def __init__(self) -> None:
        self._until: dict[str, float] = {}  # by node name, on the wall clock

    def read(self, api: Api) -> bool:
        """False if it is worth another try."""
        found: dict[str, float] = {}
        path = f"/api/v1/namespaces/{EVENT_NAMESPACE}/events"
        try:
            for page in api.pages(path, 500, fieldSelector=_SELECTOR):
                for item in page.items or ():
                    _, event = record_of(_EVENTS, item)
                    if isinstance(event, Event):
                        until = min(event.time, time.time()) + MEMORY_SECONDS
                        found[event.name] = max(until, found.get(event.name, 0.0))
        except ApiError as error:
            log.warning("can't learn of nodes that were deleted before the start: %s", error)
            return error.status == 403
        self._until = {name: until for name, until in found.items() if until > time.time()}
        return True

    def forget_known(self, inventory: Inventory) -> None:
        """Drops the nodes that have had their hour, that we saw go, or that are back at work."""
        now = time.time()
        self._until = {
            name: until
            for name, until in self._until.items()
            if until > now and not _is_known(name, inventory)
        }

    @property
    def doubt(self) -> str:
        if name := next(iter(self._until), ""):
            return f"the node {name} was deleted before this replica started, and may return"
        return ""


def _is_known(name: str, inventory: Inventory) -> bool:
    if name in inventory.state.deleted(NODES):
        return True
    # A node that registers again is blank at first.
    live = inventory.state.all(NODES).get(name)
    advertised = live.allocatable.items() if live else ()
    return any(amount and inventory.config.is_accelerator(each) for each, amount in advertised)
