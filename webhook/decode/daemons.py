"""DaemonSets, as the room that they take on each node."""

from webhook.decode.base import Object, Shape
from webhook.decode.pod import PodTemplate, decode_demand
from webhook.model.demand import Demand


class _Spec(Shape, frozen=True):
    template: PodTemplate = PodTemplate()


class DaemonSet(Object, frozen=True):
    spec: _Spec = _Spec()


def decode_daemon(daemon_set: DaemonSet) -> Demand:
    template = daemon_set.spec.template
    pod = decode_demand(template.spec, template.metadata)
    # Without the template's labels and annotations, which change with every restart.
    return Demand(
        pod.field,
        pod.resources,
        selector=pod.selector,
        terms=pod.terms,
        tolerations=pod.tolerations,
    )
