"""NumPy's creation functions, as callers of array-api-compat know them."""

import numpy as np
import pytest
from helpers import assert_same

import ctp

xp = ctp.namespace("numpy")
X = np.ones(2)
ARGUMENTS = [
    ("arange", [3]),
    ("arange", [2**62, 2**62 + 2]),
    ("asarray", [X]),
    ("asarray", [[1]]),
    ("astype", [X, np.int8]),
    ("eye", [2]),
    ("from_dlpack", [X]),
    ("full", [2, 1]),
    ("full_like", [X, 1]),
    ("linspace", [0, 1, 2]),
    *((name, [2]) for name in ("empty", "ones", "zeros")),
    *((name, [X]) for name in ("empty_like", "ones_like", "zeros_like")),
]


@pytest.mark.parametrize(("name", "arguments"), ARGUMENTS)
def test_another_device_is_refused_in_the_words_that_callers_match(name, arguments):
    assert isinstance(getattr(xp, name)(*arguments, device="cpu"), np.ndarray)
    with pytest.raises(ValueError, match="Unsupported device.*'cuda'"):
        getattr(xp, name)(*arguments, device="cuda")


@pytest.mark.parametrize("name", ["empty", "ones", "zeros"])
def test_numpys_own_arguments_are_taken(name):
    function = getattr(xp, name)
    for x in (function((2, 3), "int8", "F"), function(shape=(2, 3), dtype="i1", order="F", like=X)):
        assert (x.shape, x.dtype, x.strides) == ((2, 3), np.int8, (1, 2))
    assert_same(function(0), np.zeros(0))
