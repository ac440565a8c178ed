"""Names that changed shape still do their job, and say that they are deprecated."""

from importlib import import_module

import pytest

from tests import notation as n
from webhook.config import Config
from webhook.decode.workload import decode_object
from webhook.inventory.builder import Builder
from webhook.inventory.index import Index
from webhook.inventory.packing import copies
from webhook.watched import NODES


def old(path):
    module, _, name = path.rpartition(".")
    with pytest.warns(DeprecationWarning, match="webhook.api is the interface"):
        return getattr(import_module(f"webhook.{module}"), name)


def test_the_released_fit_looks_claims_up_and_words_its_reasons():
    where = n.cluster(n.node(cordoned=True), n.resource_slice("gpu-0", 4), n.claim_template(3))
    workload = decode_object(n.claiming("gpus"), where.config.judged_kinds, "default")
    fit = old("inventory.fit.Fit")(workload.pod_sets[0].demand, where.inventory)
    with pytest.warns(DeprecationWarning, match="Fit"):
        assert (fit.devices, len(fit.claims), fit.ailments()) == (3, 1, {"cordoned": 1})


def test_a_released_machine_goes_into_the_builder():
    sizes = {"cpu": 8000, n.GPU: 2}
    builder = Builder(Config())
    builder.put(
        NODES, "a", old("model.records.Machine")("a", {}, (), sizes, sizes, "", frozenset())
    )
    inventory = builder.build()
    assert inventory.offered_names == [n.GPU]
    assert isinstance(inventory, old("inventory.inventory.Inventory"))


def test_a_released_pool_node_keeps_its_limit():
    pool = old("model.node.Node")("p", sizes={n.GPU: 4, "pods": 9}, max_nodes=3)
    shapes = old("inventory.pools.pool_nodes")([pool], [], Config())
    with pytest.warns(DeprecationWarning, match="Index.updated"):
        index = Index().updated(dict(enumerate(shapes)))
    assert copies(index, {n.GPU: 2}, index.every) == 6


def test_a_released_rule_is_tied_to_gke():
    rule = old("rules.base.Rule")("mine", "warn", lambda fit: (), gke_only=True)
    assert rule.platform.name == "GKE"
