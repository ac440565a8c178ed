"""The quick way out of the process loses nothing."""

import subprocess
import sys

import pytest

PROGRAM = """
import atexit, sys
from webhook.__main__ import start
from webhook.cli import main

def command():
    atexit.register(print, "cleaned up")
    print("buffered")
    sys.exit({status!r})

main.main = command
start()
"""


def ending_with(status, **streams):
    command = [sys.executable, "-E", "-c", PROGRAM.format(status=status)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **streams)


@pytest.mark.parametrize(("status", "code"), [(0, 0), (2, 2), (None, 0), ("why", 1)])
def test_the_status_buffered_output_and_exit_handlers_survive(status, code):
    done = ending_with(status, stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (code, "buffered\ncleaned up\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_cannot_be_written_is_no_success():
    with open("/dev/full", "w") as full:
        done = ending_with(0, stdout=full)
    assert done.returncode
    assert "No space left" in done.stderr
