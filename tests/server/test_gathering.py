"""Which reviews share a row, and how long one waits for others."""

import asyncio
from collections import Counter
from types import SimpleNamespace

from tests.notation import cluster, node, pod
from tests.server.short_path import ShortPath
from webhook.cluster.progress import Progress
from webhook.server.gathering import Gathering


async def turns_until(row, meanwhile=lambda: None):
    turns = 0
    while not row.done() and turns < 100:
        meanwhile()
        await asyncio.sleep(0)
        turns += 1
    return turns


async def crowded():
    gathering = Gathering()
    await asyncio.gather(*(gathering.join() for _ in range(50)))
    return gathering


def test_a_lone_review_waits_for_no_other_once_the_load_has_passed():
    async def scene():
        gathering = await crowded()
        return [await turns_until(gathering.join()) for _ in range(3)]

    assert asyncio.run(scene()) == [9, 1, 1]


def test_under_load_later_arrivals_join_a_row_and_cannot_hold_it_back():
    async def scene():
        gathering = await crowded()
        joined = [gathering.join()]
        turns = await turns_until(joined[0], lambda: joined.append(gathering.join()))
        return turns, len(joined), len(set(await asyncio.gather(*joined)))

    assert asyncio.run(scene()) == (9, 10, 1)


def test_a_client_that_hangs_up_does_not_strand_the_rest_of_its_row():
    async def scene():
        gathering = Gathering()
        gone, staying = gathering.join(), gathering.join()
        gone.cancel()
        return await turns_until(staying)

    assert asyncio.run(scene()) == 1


def test_every_review_rests_on_a_look_at_the_watches_from_after_it_arrived():
    arrived, looks = [], []

    def backlog():
        looks.append(len(arrived))
        return Progress().backlog()

    watcher = SimpleNamespace(
        inventory=cluster(node(gpu=4)).inventory, staleness="", age=0.0, errors=Counter()
    )
    watcher.is_alive, watcher.backlog, watcher.doubts = True, backlog, lambda _: ("", {})
    server = ShortPath(watcher)

    async def review(delay):
        for _ in range(delay):
            await asyncio.sleep(0)
        arrived.append(delay)
        place = len(arrived)
        await server.answer(pod(gpu=5))
        return looks[-1] >= place

    async def scene():
        return await asyncio.gather(*(review(i // 3) for i in range(60)))

    assert all(asyncio.run(scene()))
    assert 1 < len(looks) < 20
