"""Refuses accelerator requests that can never run, and explains those that are waiting."""

from webhook import compat

__version__ = "0.1.0"

compat.install()
