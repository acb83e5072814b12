import pytest
from pydantic import ValidationError

from haier.costs import Hints


@pytest.mark.parametrize(
    ("typed", "size"),
    [("20GB", 2e10), (" 1.5 GiB ", 1.5 * 2**30), ("2e10", 2e10), ("1.500 kb", 1500), (512, 512)],
)
def test_a_size_as_it_is_typed(typed, size):
    assert Hints(input_bytes=typed).input_bytes == size


@pytest.mark.parametrize(
    "typed",
    ["20.000.000", "20.000", "1,5GB", "20-30GB", "10^9", "2*10GB", "1.5.2GB", "2GB 500MB", True],
)
def test_no_part_of_a_size_is_dropped(typed):
    with pytest.raises(ValidationError, match="is no size"):
        Hints(input_bytes=typed)
