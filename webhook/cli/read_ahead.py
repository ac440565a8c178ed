"""Having the API server prepare a list's next page while this one is worked on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_PAGE = 500


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    def take() -> list[T]:
        return list(islice(items, _PAGE))

    page = take()
    with ThreadPoolExecutor(1) as pool:
        while len(page) == _PAGE:
            coming = pool.submit(take)
            yield from page
            page = coming.result()
    yield from page
