from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from webhook.server.certificates import pki

DAY = timedelta(days=1)
CA = pki.make_ca(DAY)


def verify(pair, name, ca=CA):
    verifier = PolicyBuilder().store(Store(pki.certificates(ca.certificate)))
    return verifier.build_server_verifier(x509.DNSName(name)).verify(pki.certificate_of(pair), [])


def test_a_strict_verifier_accepts_the_certificate_for_its_names_only():
    pair = pki.issue(CA, ["a.b.svc", "::1", "10.0.0.1"], DAY)
    assert len(verify(pair, "a.b.svc")) == 2
    assert pki.names_of(pki.certificate_of(pair)) == ["a.b.svc", "::1", "10.0.0.1"]
    with pytest.raises(VerificationError):
        verify(pair, "other.b.svc")


def test_a_client_certificate_is_no_serving_certificate():
    with pytest.raises(VerificationError):
        verify(pki.issue(CA, ["a.b.svc"], DAY, client=True), "a.b.svc")


def test_a_name_longer_than_a_common_name_may_be_is_served():
    name = f"gpu-preflight.{'n' * 63}.svc"
    assert verify(pki.issue(CA, [name], DAY), name)


def test_a_certificate_is_valid_for_a_clock_that_runs_behind():
    certificate = pki.certificate_of(pki.issue(CA, ["a"], DAY))
    assert certificate.not_valid_before_utc < datetime.now(UTC) - timedelta(minutes=4)


def test_only_its_own_ca_has_signed_a_certificate():
    leaf = pki.certificate_of(pki.issue(CA, ["a"], DAY))
    signers = [pki.certificate_of(ca) for ca in (CA, pki.make_ca(DAY))]
    assert [pki.is_signed_by(leaf, ca) for ca in signers] == [True, False]


@pytest.mark.parametrize("key", [b"", b"junk", pki.make_ca(DAY).key], ids=["none", "junk", "other"])
def test_a_pair_without_its_own_key_is_no_pair(key):
    assert pki.certificate_of(pki.Pair(CA.certificate, key)) is None


def test_a_key_written_over_a_readable_file_becomes_private(tmp_path):
    (key := tmp_path / "key").touch(0o644)
    CA.write(tmp_path / "crt", key)
    assert key.stat().st_mode & 0o777 == 0o600
