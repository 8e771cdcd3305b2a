import numpy as np
import pytest

from factorglass.figures.models import knee


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ([1, 1, 1.01, 1.5, 2], 2),
        ([2, 1.1, 1.05, 1, 1], 1),
        ([1, 2, 3, 4, 5], None),
        ([1, 3, 4, 4.5, 5], None),
    ],
)
def test_the_knee_is_where_the_error_turns(error, expected):
    assert knee(np.arange(5.0), np.array(error)) == expected


def test_two_points_have_no_knee():
    assert knee(np.array([0.0, 1]), np.array([2.0, 1])) is None
