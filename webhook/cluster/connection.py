"""Where the `kubernetes` client would connect otherwise than kubectl does."""

import ssl
from urllib.parse import quote

import urllib3
from kubernetes import client
from kubernetes.client.rest import RESTClientObject
from msgspec import Struct, field
from urllib3.util import create_urllib3_context

from webhook.decode.base import convert
from webhook.model.errors import UserError

# Each watched kind holds one for as long as its watch lasts.
_MOST_CONNECTIONS = 128


class _Impersonation(Struct, frozen=True):
    user: str = field(default="", name="as")
    uid: str = field(default="", name="as-uid")
    groups: tuple[str, ...] = field(default=(), name="as-groups")
    extra: dict[str, list[str]] = field(default={}, name="as-user-extra")


def impersonation_headers(user: object) -> list[tuple[str, str]]:
    """For the `user` of a kubeconfig. Without them we would have more rights than were chosen."""
    wanted = convert(user or {}, _Impersonation)
    headers = [("Impersonate-Group", group) for group in wanted.groups]
    if wanted.uid:
        headers.append(("Impersonate-Uid", wanted.uid))
    for key, values in wanted.extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if wanted.user:
        headers.append(("Impersonate-User", wanted.user))
    elif headers:
        raise UserError("as-groups, as-uid and as-user-extra need a user in `as`")
    for _, value in headers:
        if not value.isprintable():
            raise UserError(f"can't act as {value!r}: it has a control character")
    # The API server reads UTF-8, and http.client writes Latin-1.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]


def connection_pool(settings: client.Configuration) -> urllib3.PoolManager:
    """Reads the certificate files once, for all of its connections. Raises OSError."""
    context = create_urllib3_context(
        cert_reqs=ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE
    )
    # As in Go: any certificate in the bundle is a trust anchor, with or without key identifiers.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.ssl_ca_cert:
        context.load_verify_locations(settings.ssl_ca_cert)
    else:
        context.load_default_certs()
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    settings.proxy_ssl_context = context
    settings.connection_pool_maxsize = _MOST_CONNECTIONS
    pool: urllib3.PoolManager = RESTClientObject(settings).pool_manager
    pool.connection_pool_kw.update(
        ssl_context=context, ca_certs=None, cert_file=None, key_file=None
    )
    return pool
