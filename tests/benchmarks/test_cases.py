"""The growth benchmark follows the adapters' tables, so a change to one can add a case to it."""

from pathlib import Path

import pytest
from helpers import name_of


@pytest.mark.filterwarnings("ignore:overflow")  # Of a running product.
def test_each_function_whose_growth_is_timed_takes_its_arguments(xp, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    import large

    backend = name_of(xp)
    names = list(large.growing_functions(backend))
    assert "isin" in names
    for name in names:
        assert large.call_on(backend, name, 90)(), name
