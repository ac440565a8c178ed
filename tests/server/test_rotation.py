"""Replicas' rounds, interleaved by hand, against a real API server."""

from datetime import timedelta
from tempfile import mkdtemp

import pytest

from deploy.helm import NAME
from tests.e2e.kubelet import account_token
from tests.e2e.release import HOST, REGISTRATIONS, SECRET, Release, plane_fixture
from webhook.cluster.api import Api, ApiError
from webhook.cluster.trust import TrustStore
from webhook.sandbox.process import wait_for
from webhook.server.certificates import pki
from webhook.server.certificates.renewal import Policy
from webhook.server.certificates.rotation import Rotation

plane = plane_fixture()
POLICY = Policy((HOST,), timedelta(days=90), timedelta(days=900))


class Overtaken(TrustStore):
    """Lets something else happen between this replica's reading and its writing."""

    meanwhile = None

    def read(self):
        found = super().read()
        if self.meanwhile:
            self.meanwhile()
        return found


@pytest.fixture
def release(plane):
    with Release(plane) as installed:
        yield installed


@pytest.fixture
def replica(plane, release, tmp_path):
    def make(meanwhile=None):
        folder = tmp_path / mkdtemp(dir=tmp_path)
        user = {"token": account_token(plane, NAME, NAME)}
        api = Api(str(plane.write_kubeconfig(folder / "kubeconfig", user)))
        wait_for(lambda: not fails(lambda: api.get(SECRET)), "the account's rights")
        store = Overtaken(api, NAME, f"{NAME}-tls", NAME)
        store.meanwhile = meanwhile
        return Rotation(store, POLICY, folder)

    return make


def fails(step):
    try:
        step()
    except ApiError as error:
        return error.status
    return 0


def serves(rotation):
    return pki.bundle(pki.certificates(rotation.certificate.files[0].read_bytes()))


def test_of_two_replicas_that_find_the_secret_empty_one_yields(release, replica):
    first = replica()
    second = replica(meanwhile=first.step)
    assert fails(second.step) == 409
    assert "waiting for a certificate" in second.certificate.problem
    second.step()
    assert serves(first) == serves(second) == release.secret()["tls.crt"]
    assert len(pki.certificates(release.bundles()[0])) == 1
    assert second.certificate.problem == ""


def test_a_new_ca_is_published_and_signs_nothing_until_it_has_settled(release, replica):
    (one := replica()).step()
    old = release.secret()
    release.patch(SECRET, {"data": {"ca.key": None}})
    one.step()
    one.step()
    assert [len(pki.certificates(bundle)) for bundle in release.bundles()] == [2, 2]
    assert serves(one) == release.secret()["tls.crt"] == old["tls.crt"]


def test_a_slow_replica_does_not_unpublish_a_newer_ca(plane, release, replica):
    (quick := replica()).step()
    unset = [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]
    plane.api.send("PATCH", REGISTRATIONS[0], unset, content_type="application/json-patch+json")

    def renew():
        release.patch(SECRET, {"data": {"ca.key": None}})
        quick.step()

    assert fails(replica(meanwhile=renew).step) == 409
    assert [len(pki.certificates(bundle)) for bundle in release.bundles()] == [2, 2]


def test_deleted_registrations_stay_deleted_and_the_replica_stays_ready(plane, replica):
    for path in REGISTRATIONS:
        plane.api.send("DELETE", path)
    (one := replica()).step()
    assert one.certificate.problem == ""
    assert [fails(lambda path=path: plane.api.get(path)) for path in REGISTRATIONS] == [404, 404]


def test_without_the_right_to_publish_a_trusted_pair_still_serves(plane, release, replica):
    (first := replica()).step()
    role = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{NAME}-certificates"
    (rule,) = plane.api.get(role)["rules"]
    release.patch(role, {"rules": [rule | {"verbs": ["get"]}]})
    may_patch = ("auth", "can-i", "patch", f"validatingwebhookconfigurations/{NAME}")
    account = f"--as=system:serviceaccount:{NAME}:{NAME}"
    wait_for(lambda: plane.kubectl(*may_patch, account, check=False).returncode, "the denial")
    release.patch(SECRET, {"data": {"ca.key": None}})
    late = replica()
    assert fails(late.step) == 403
    assert (serves(late), late.certificate.problem) == (serves(first), "")
