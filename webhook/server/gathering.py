"""Has the reviews that arrive at about the same time judged in a row.

The judge and the HTTP code push each other out of the processor's caches, so a long row costs each
review less. Left alone, a busy server's calls stay spread over the turns of the event loop.
"""

import asyncio

from webhook.cluster.progress import Backlog

# About as many as a connection takes from one request to its next.
_MOST_TURNS = 8


class Row:
    # The first review looks at the watches for all: by then the whole row has arrived.
    backlog: Backlog | None = None


class Gathering:
    """Waits for turns of the loop, not for time, and only while rows have several reviews."""

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[Row]] = []
        self._turns = 0

    def join(self) -> asyncio.Future[Row]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._release, self._turns)
        self._waiting.append(loop.create_future())
        return self._waiting[-1]

    def _release(self, turns: int) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._release, turns - 1)
            return
        row, waiting, self._waiting = Row(), self._waiting, []
        self._turns = min(len(waiting) - 1, _MOST_TURNS)
        for review in waiting:
            if not review.cancelled():
                review.set_result(row)
