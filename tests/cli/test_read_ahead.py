import pytest

from webhook.cli.read_ahead import read_ahead
from webhook.model.errors import UserError


@pytest.mark.parametrize("count", [0, 499, 500, 501, 1500])
def test_every_item_comes_once_and_in_order(count):
    assert list(read_ahead(iter(range(count)))) == list(range(count))


def test_a_failure_on_a_later_page_is_not_taken_for_the_end():
    def breaking():
        yield from range(700)
        raise UserError("no route")

    with pytest.raises(UserError, match="no route"):
        list(read_ahead(breaking()))
