"""A pod whose chips are not one host's worth for its TPU type and topology.

Reads the pod's sum of `google.com/tpu`: on some types, two containers share a host.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.model.text import plural, series
from webhook.model.tpu import TPU_TYPES, slice_chips
from webhook.model.vendors import TPU
from webhook.platforms import gke
from webhook.rules.rule import Basis, Finding, Rule
from webhook.rules.tpu_shapes import chips, host_sizes, selected_shapes


def check(fit: Fit) -> Iterator[Finding]:
    asked = chips(fit)
    shapes = selected_shapes(fit) if asked else []
    if any(name not in TPU_TYPES for name, _ in shapes):
        return
    hosts = {shape: sizes for shape in shapes if (sizes := host_sizes(fit, shape))}
    if not hosts or any(asked in sizes for sizes in hosts.values()):
        return
    (name, topology), sizes = next(iter(hosts.items()))
    pods = slice_chips(topology) // sizes[0]
    fix = f"ask for {sizes[0]}"
    if pods > 1:
        fix += f", and run {plural(pods, 'pod')} for the slice"
    yield Finding(
        field=fit.demand.field_of(TPU),
        message=f"the pod asks for {asked} {TPU}, but a pod takes one whole host, and a host of"
        f" {name} {topology} has {series(map(str, sizes), 'or')}",
        fix=fix,
        rests_on_nodes=False,
        about=(TPU,),
    )


RULE = Rule("tpu-chips", "deny", check, platform=gke.PLATFORM, resource=TPU, rests_on=Basis.OBJECT)
