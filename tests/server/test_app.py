"""The routes, with a fixed inventory in place of the watcher."""

import copy
import json
import random
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.generate import random_pod
from tests.kinds import EVERY, OWN_KIND
from tests.notation import (
    GPU,
    TPU,
    changed,
    claim_template,
    claiming,
    cluster,
    deployment,
    device_class,
    job,
    node,
    node_pool,
    pod,
    quota,
    shape,
    template,
    tpu_hosts,
    university,
)
from webhook.server.app import MAX_BODY_BYTES, create_app
from webhook.server.metrics import Metrics
from webhook.server.reviews import admission


class Server:
    def __init__(self, where):
        watcher = SimpleNamespace(
            inventory=where.inventory, staleness="", age=0.0, errors=Counter()
        )
        self.lines = []
        output = SimpleNamespace(write=self.lines.append, dropped=0)
        self.metrics = Metrics(watcher, output, lambda: 0)
        certificate = SimpleNamespace(checks_clients=False)
        app = create_app(
            admission.Admission(watcher, output, self.metrics), watcher, self.metrics, certificate
        )
        self.client = app.test_client()
        self.post = self.client.post

    def answer(self, manifest, route="/validate"):
        return self.post(route, json=review(manifest)).json["response"]

    @property
    def internal_errors(self):
        return self.metrics.registry.get_sample_value("gpu_preflight_internal_errors_total")


def review(manifest, old=None):
    request = {"uid": "1", "namespace": "default", "operation": "UPDATE" if old else "CREATE"}
    request |= {"object": manifest, "oldObject": old, "userInfo": {"username": "robot"}}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


@pytest.fixture
def server():
    objects = (
        university(),
        tpu_hosts(4, "4x4"),
        node_pool(taints=[GPU], limits={GPU: 4}),
        device_class(),
        claim_template(2),
    )
    return Server(
        cluster(*objects, kinds=[OWN_KIND], fix=True, inventory="complete", maxPerNode={GPU: 12})
    )


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{}",
        b"\xff\xfe",
        json.dumps(pod()).encode(),
        json.dumps(changed(review(pod()), "request.uid", 7)).encode(),
        json.dumps(review({"a": "deep"})).replace('"deep"', "[" * 100_000 + "]" * 100_000).encode(),
    ],
    ids=["empty", "a list", "no request", "binary", "a pod", "a wrong type", "deep nesting"],
)
@pytest.mark.parametrize("route", ["/validate", "/mutate"])
def test_what_is_no_review_gets_a_400(server, route, body):
    response = server.post(route, data=body)
    assert (response.status_code, response.text.startswith("not an AdmissionReview v1: ")) == (
        400,
        True,
    )


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/validate?timeout=3s", 200),
        ("POST", "/mutate", 200),
        ("GET", "/validate", 405),
        ("POST", "/healthz", 405),
        ("POST", "/validate/", 404),
        ("POST", "/", 404),
    ],
)
@pytest.mark.parametrize("host", ["gpu-preflight.system.svc:443", "[::1]:8443", ""])
def test_the_path_and_the_method_choose_the_route(server, method, path, status, host):
    response = server.client.open(
        path, method=method, json=review(pod(gpu=1)), environ_overrides={"HTTP_HOST": host}
    )
    assert response.status_code == status
    assert response.content_length == len(response.data)
    assert response.is_json == (status == 200)


def test_two_objects_of_3_mib_are_judged_and_a_larger_body_gets_a_413(server):
    large = deployment(gpu=99, annotations={"padding": "x" * 3 * 2**20})
    old = changed(large, "spec.template", template(1))
    assert server.post("/validate", json=review(large, old)).json["response"]["allowed"] is False
    assert server.post("/validate", data=b" " * (MAX_BODY_BYTES + 1)).status_code == 413


def test_a_fault_of_ours_admits_the_object_and_is_logged(server, monkeypatch, caplog):
    monkeypatch.setattr(admission, "judge", lambda *_: 1 / 0)
    assert server.answer(pod(gpu=99))["allowed"] is True
    assert json.loads(server.lines[0])["error"] == "internal error (ZeroDivisionError)"
    assert (server.internal_errors, "ZeroDivisionError" in caplog.text) == (1, True)


def test_a_malformed_object_is_admitted_with_the_cause(server):
    assert server.answer(pod(gpu="many")) == {
        "uid": "1",
        "allowed": True,
        "warnings": [
            "gpu-preflight did not check this object: spec.containers[0].resources.limits[nvidia.com/gpu]:"
            " 'many' is not a quantity, such as 2, 500m or 16Gi"
        ],
    }


def test_the_users_text_stays_text(server):
    nasty = "a\nb\x1b[31m\u2028\u202e"
    refused = server.answer(pod(gpu=1, name=nasty, select={nasty: nasty}))
    assert all(line.isprintable() for line in refused["status"]["message"].split("\n"))
    assert len(refused["status"]["message"].split("\n")) == 4
    warned = server.answer(pod(gpu=99, schedulerName=nasty))
    assert all(line.isprintable() for line in warned["warnings"])
    assert all(line.decode().isprintable() for line in server.lines)


def test_answers_are_bounded(server):
    asks = {f"example.com/{'x' * 300}{i}": 1 for i in range(500)}
    warned = server.answer(pod(asks=asks))["warnings"]
    assert max(map(len, warned)) <= 256
    assert sum(map(len, warned)) <= 4096
    assert len(server.post("/validate", json=review(pod(gpu=1, asks=asks))).data) < 80_000


def test_l1_is_one_short_warning():
    (warning,) = Server(cluster(node())).answer(deployment(gpu=1))["warnings"]
    assert warning.endswith("fix: run `kubectl gpu-preflight report -n default`")


ODD = (
    None,
    True,
    0,
    -1,
    1.5,
    1e300,
    10**30,
    "",
    "x",
    "*",
    "1e999999",
    "-5",
    "50%",
    [],
    [None],
    [[]],
    {},
    {"a": None},
    [{}],
)


def mangle(rng, value):
    value = copy.deepcopy(value)
    places, queue = [], [value]
    for here in queue:
        for key in here if isinstance(here, dict) else range(len(here)):
            places.append((here, key))
            queue += [here[key]] * isinstance(here[key], dict | list)
    for here, key in rng.sample(places, rng.randint(1, 2)):
        here[key] = copy.deepcopy(rng.choice(ODD))
    return value


@pytest.mark.parametrize("seed", range(4))
def test_no_mangled_review_gives_a_500_or_an_internal_error(server, seed, caplog):
    rng, statuses = random.Random(seed), Counter()
    others = [
        quota({GPU: 1}),
        claiming("gpus"),
        job(asks={TPU: 4}, select=shape("4x4"), pods=3),
        pod(asks={TPU: 4}),
    ]
    for _ in range(700):
        manifest = rng.choice(
            (
                rng.choice(list(EVERY.values()))(rng.choice((1, 9, 16))),
                random_pod(rng, university()),
                rng.choice(others),
            )
        )
        body = mangle(rng, review(manifest, rng.choice((None, None, manifest))))
        statuses[
            server.post(rng.choice(("/validate", "/validate", "/mutate")), json=body).status_code
        ] += 1
        assert not server.internal_errors, (body, caplog.text)
    assert set(statuses) == {200, 400}


def test_a_name_longer_than_the_api_allows_is_not_kept(server):
    (warning,) = server.answer(pod(asks={"example.com/" + "x" * 10**6: 1}))["warnings"]
    assert warning.endswith(
        "spec.containers[0].resources.limits: expected a string of length <= 330"
    )
