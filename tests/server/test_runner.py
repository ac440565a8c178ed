"""gunicorn's settings, around an application that reports on its own process."""

import sys
from contextlib import suppress
from datetime import timedelta

import urllib3

from webhook.sandbox.process import Process, free_port
from webhook.server.certificates import pki

SERVER = """
import gc, sys
from pathlib import Path
from flask import Flask
from webhook.server.listener import listen
from webhook.server.runner import Runner
from webhook.server.certificates.tls import ServingCertificate

def start():
    app = Flask("worker")
    visited = {id(each) for each in gc.get_objects()}
    seen = {"the master's": id(Flask) in visited, "its own": id(app) in visited}
    app.get("/")(lambda: seen | {"batch": gc.get_threshold()[0]})
    return app

gc.set_threshold(50_000)
Runner(start, list, listen(sys.argv[1]), ServingCertificate(*map(Path, sys.argv[2:]))).run()
"""


def test_the_worker_collects_in_small_batches_and_leaves_the_masters_pages_alone(tmp_path):
    day, address = timedelta(days=1), f"127.0.0.1:{free_port()}"
    ca, pair = pki.make_ca(day), (tmp_path / "tls.crt", tmp_path / "tls.key")
    pki.issue(ca, ["127.0.0.1"], day).write(*pair)
    answers = []

    def ask():
        with suppress(urllib3.exceptions.HTTPError):
            answers.append(http.request("GET", f"https://{address}/").json())
        return answers

    server = Process([sys.executable, "-c", SERVER, address, *pair], tmp_path / "server.log")
    try:
        with urllib3.PoolManager(ca_cert_data=ca.certificate.decode(), retries=False) as http:
            server.wait_until(ask, "the server")
    finally:
        server.kill()
    assert answers == [{"the master's": False, "its own": True, "batch": 700}]
