"""An object of a judged kind as a Workload or a Quota."""

from collections.abc import Mapping
from unicodedata import normalize

from webhook.decode.base import Json, Metadata, Name, convert, type_of
from webhook.decode.paths import FieldPath
from webhook.decode.pod import PodTemplate, decode_demand
from webhook.decode.sizing import SIZERS
from webhook.model.errors import BadInputError
from webhook.model.kinds import Kind
from webhook.model.quantity import Quantity
from webhook.model.workload import PodSet, Quota, Workload

POD = ("", "Pod")
QUOTA = ("", "ResourceQuota")


def decode_object(
    obj: Json, kinds: Mapping[tuple[str, str], Kind], namespace: str
) -> Workload | Quota | None:
    """None for a kind that isn't judged. `namespace` applies where the object names none."""
    key = type_of(obj)
    kind = kinds.get(key)
    if kind is None and key != QUOTA:
        return None
    root = FieldPath(obj)
    if kind and key == POD:  # Most requests are pods, which have no paths to follow.
        pod = convert(obj, PodTemplate)
        only = PodSet("", decode_demand(pod.spec, pod.metadata), 1)
        return Workload(pod.metadata.subject(kind.kind, namespace), kind, (only,))
    subject = (root.read("metadata", Metadata) or Metadata()).subject(key[1], namespace)
    if kind is None:
        return Quota(subject, tuple(root.read("spec.hard", dict[Name, Quantity]) or ()))

    pod_sets: dict[str, PodSet] = {}
    items = []
    for pods in kind.pods:
        for item in root.each(pods.each):
            place = item.at(pods.template)
            if place.value is None:
                continue
            template = convert(place.value, PodTemplate, place.field)
            name = _name(item)
            if not name or name in pod_sets:
                name = place.field
            pod_sets[name] = PodSet(
                name,
                decode_demand(template.spec, template.metadata, place.field),
                item.count(pods.replicas, pods.default_replicas),
                item.at(pods.replicas).field if pods.replicas else "",
            )
            items.append(item)
    workload = Workload(
        subject,
        kind,
        tuple(pod_sets.values()),
        suspended=bool(root.read(kind.suspend, bool)),
        managed_by=root.read(kind.managed_by, str) or "",
    )
    return SIZERS[kind.sizing](workload, root, items)


def _name(item: FieldPath) -> str:
    """A list item's own name, which outlasts its position."""
    if not item.field.endswith("]"):
        return ""
    return str(item.at("name").value or item.at("groupName").value or "")


def reject_near_miss(obj: Json, kinds: Mapping[tuple[str, str], Kind]) -> None:
    """Raises BadInputError for a slip in the type that would make a judged object look foreign."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, normalize("NFKC", text))).lower()

    group, kind = type_of(obj)
    plain_group, plain_kind = plain(group), plain(kind)
    for right_group, right_kind in (*kinds, QUOTA):
        # Only Kubernetes' own groups have no dot, and each of its kinds is in one of them.
        both_built_in = "." not in group and "." not in right_group
        if plain_kind == plain(right_kind) and (both_built_in or plain_group == plain(right_group)):
            if kind != right_kind:
                raise BadInputError(f"should be {right_kind}", "kind")
            version = f"{right_group}/v1" if both_built_in else f"{right_group}/<version>"
            raise BadInputError(f"should be {version.lstrip('/')} for a {kind}", "apiVersion")
