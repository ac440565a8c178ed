"""What the Secret holds as the years go by."""

from datetime import UTC, datetime, timedelta

import pytest

from webhook.server.certificates import pki
from webhook.server.certificates.renewal import (
    Policy,
    serving_pair,
    with_authorities,
    with_serving_pair,
)

DAY = timedelta(days=1)
START = datetime(2030, 1, 1, tzinfo=UTC)
POLICY = Policy(("a.b.svc",), 90 * DAY, 360 * DAY)


def on(day, data, *, settled=True, published=(), policy=POLICY):
    now = START + day * DAY
    return with_serving_pair(
        with_authorities(data, published, policy, now), policy, now, settled=settled
    )


def changes(before, after):
    return sorted(key for key in after if before.get(key) != after[key])


FIRST = on(0, {}, settled=False)


def test_an_empty_secret_gets_the_documented_keys_at_once():
    assert sorted(FIRST) == ["ca.crt", "ca.key", "tls.crt", "tls.key"]
    assert serving_pair(FIRST, POLICY, START)


def test_the_certificate_is_renewed_when_a_third_is_left():
    assert on(59, FIRST) == FIRST
    assert changes(FIRST, on(61, FIRST, settled=False)) == ["tls.crt", "tls.key"]


def test_a_new_ca_is_trusted_before_it_signs_and_the_old_one_for_a_day_after():
    before = on(200, FIRST)
    announced = on(241, before, settled=False)
    assert changes(before, announced) == ["ca.crt", "ca.key"]
    assert announced["ca.crt"].endswith(before["ca.crt"])
    signed = on(250, announced)
    assert changes(announced, signed) == ["tls.crt", "tls.key"]
    assert on(250.9, signed) == signed
    assert on(251.1, signed)["ca.crt"] + before["ca.crt"] == signed["ca.crt"]


def test_over_ten_years_what_is_served_is_always_trusted_and_far_from_its_end():
    data = FIRST
    for day in range(0, 3650, 5):
        now, before, data = START + day * DAY, data, on(day, data)
        # A replica that is one round behind still serves the pair from before.
        assert serving_pair(before | {"ca.crt": data["ca.crt"]}, POLICY, now + 20 * DAY)
        assert len(pki.certificates(data["ca.crt"])) <= 2


def test_after_a_long_sleep_everything_is_made_anew_without_waiting():
    woken = on(1000, FIRST, settled=False)
    assert len(pki.certificates(woken["ca.crt"])) == 1
    assert serving_pair(woken, POLICY, START + 1000 * DAY)


def test_a_lost_secret_keeps_trusting_what_running_replicas_serve():
    made = on(1, {}, settled=False, published=[FIRST["ca.crt"]] * 2)
    assert "tls.crt" not in made
    assert len(pki.certificates(made["ca.crt"])) == 2
    assert serving_pair(FIRST | made, POLICY, START)


@pytest.mark.parametrize("key", FIRST)
@pytest.mark.parametrize("damage", [b"", b"junk"])
def test_any_damaged_key_is_mended(key, damage):
    mended = on(1, FIRST | {key: damage})
    assert serving_pair(mended, POLICY, START + DAY)
    assert on(1, mended) == mended


def test_a_certificate_for_another_name_is_replaced():
    renamed = Policy(("c.d.svc",), POLICY.lifetime, POLICY.ca_lifetime)
    assert changes(FIRST, on(1, FIRST, policy=renamed)) == ["tls.crt", "tls.key"]


def test_a_certificate_never_outlives_its_ca():
    equal = Policy(POLICY.names, 90 * DAY, 90 * DAY)
    data = on(50, on(0, {}, policy=equal) | {"tls.crt": b""}, policy=equal)
    assert pki.certificates(data["tls.crt"])[0].not_valid_after_utc == START + 90 * DAY


def test_keys_of_a_later_release_are_kept():
    assert on(300, FIRST | {"later": b"x"})["later"] == b"x"
