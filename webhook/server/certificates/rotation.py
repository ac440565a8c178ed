"""Self-managed certificates: every replica runs this same loop, and none is the leader."""

import logging
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from webhook.cluster.api import ApiError
from webhook.cluster.trust import Registration, TrustStore
from webhook.server.certificates import pki
from webhook.server.certificates.renewal import (
    Data,
    Policy,
    serving_pair,
    with_authorities,
    with_serving_pair,
)
from webhook.server.certificates.tls import ServingCertificate

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class Rotation:
    def __init__(
        self, store: TrustStore, policy: Policy, folder: Path, client_ca: Path | None = None
    ) -> None:
        self._store = store
        self._policy = policy
        # Certificate and key share a file, so that they can only change together.
        self._file = folder / "serving.pem"
        self._served: pki.Pair | None = None
        self._published_since: dict[bytes, float] = {}  # by the signing CA's key
        self.trouble = ""  # why the last round failed
        self.errors = 0
        # Trusted by nobody: it only lets the kubelet's probes hear why we aren't ready.
        self._install(pki.issue(pki.make_ca(policy.lifetime), policy.names, policy.lifetime))
        self.certificate = ServingCertificate(self._file, self._file, client_ca)
        self.certificate.awaited = f"waiting for a certificate from {store.name}"

    def start(self) -> None:
        threading.Thread(target=self._run, name="certificates", daemon=True).start()

    def step(self) -> None:
        """One round. Raises ApiError, with 409 if another replica wrote first."""
        # Registrations first: if another replica publishes a newer CA after this, our write of
        # the older bundle conflicts instead of undoing it.
        registrations = self._store.registrations()
        data, version = self._store.read()
        now = datetime.now(UTC)
        published = [bundle for each in registrations for bundle in each.bundles.values()]

        wanted = with_authorities(data, published, self._policy, now)
        if wanted != data:
            data, version = wanted, self._store.write(wanted, version)
            log.info("updated the CAs in %s", self._store.name)
        try:
            settled = self._publish(registrations, data)
        except ApiError:
            # A pair that the API server already trusts is good, even if we can't write.
            if all(published):
                self._serve(data | {"ca.crt": b"".join(published)}, now)
            raise
        wanted = with_serving_pair(data, self._policy, now, settled=settled)
        if wanted != data:
            self._store.write(wanted, version)
            log.info("issued a serving certificate into %s", self._store.name)
        self._serve(wanted, now)

    def _publish(self, registrations: list[Registration], data: Data) -> bool:
        """Sets the `caBundle`. Returns whether the signing CA has been out for long enough."""
        for each in registrations:
            if any(bundle != data["ca.crt"] for bundle in each.bundles.values()):
                self._published_since = {}
                self._store.publish(each, data["ca.crt"])
                log.info("set the caBundle of %s", each.path.split("/v1/")[-1])
        since = self._published_since.setdefault(data["ca.key"], time.monotonic())
        return time.monotonic() - since >= self._policy.settle_seconds

    def _serve(self, data: Data, now: datetime) -> None:
        pair = serving_pair(data, self._policy, now)
        if pair and pair != self._served:
            self._install(pair)
            self._served, self.certificate.awaited = pair, ""

    def _install(self, pair: pki.Pair) -> None:
        draft = self._file.with_suffix(".new")
        pki.write_private(draft, pair.certificate + b"\n" + pair.key)
        draft.replace(self._file)

    def _run(self) -> None:
        while True:
            lost_a_race = False
            try:
                self.step()
                self.trouble = ""
            except Exception as error:  # Whatever it is, the current pair keeps serving.
                lost_a_race = isinstance(error, ApiError) and error.status == 409
                if not lost_a_race:
                    self._failed(f"can't keep the certificates in {self._store.name}: {error}")
            wait = self._policy.check_seconds
            time.sleep(min(wait, _RETRY_SECONDS) if lost_a_race or not self._served else wait)

    def _failed(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s", trouble)
        self.trouble = trouble
        self.errors += 1
        if self.certificate.awaited:
            self.certificate.awaited = trouble
