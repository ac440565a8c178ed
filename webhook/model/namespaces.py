"""What is kept of a Namespace."""

from msgspec import Struct

from webhook.model.taints import Toleration


class Namespace(Struct, frozen=True):
    mode: str = ""
    fix: str = ""
    labels: dict[str, str] = {}
    has_selector: bool = False
    tolerations: tuple[Toleration, ...] = ()
    default_queue: str = ""
