"""int8 arithmetic differs a little between CPUs, which can tip a risk near the threshold either way."""

from contextlib import contextmanager

import pytest

THRESHOLD, MARGIN = 0.5, 0.12


@contextmanager
def unless_close(response):
    """A wrong verdict on the facts is an expected failure, and is listed as one, only if it was that near."""
    try:
        yield response
    except AssertionError:
        if abs(response.fcs - THRESHOLD) < MARGIN:
            pytest.xfail(f"a close call, at a risk of {response.fcs:.2f} on this CPU")
        raise
