"""The program's process. It skips the interpreter's chores that cost a short run the most."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def start() -> None:
    status: object = None

    @atexit.register  # Before any library's handler, so that it runs after them all.
    def skip_freeing_modules() -> None:
        if isinstance(status, int):
            with suppress(OSError, ValueError):  # The usual way out reports a failed write.
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(status)

    gc.set_threshold(0)  # Imports leave no garbage. `main` turns collecting on again.
    from webhook.cli.main import main

    try:
        main()
    except SystemExit as end:
        status = end.code
        raise


if __name__ == "__main__":
    start()
