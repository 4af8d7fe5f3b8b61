"""`linspace` gives NumPy's values on every library, or refuses what its dtype cannot hold."""

import numpy as np
import pytest
from helpers import each

import ctp

pytestmark = pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize(
    "ends", [(-3, 3), (1_700_000_000, 1_700_000_030), (0.5, -7.5), (np.int64(2**30), 2**30 + 9)]
)
def test_integers_are_rounded_down_only_at_the_end(library, ends, endpoint):
    xp = ctp.namespace(library)
    result = xp.linspace(*ends, 5, dtype=xp.int32, endpoint=endpoint)
    assert ctp.dtype(result) == "int32"
    assert ctp.to_array(result).tolist() == np.linspace(*ends, 5, endpoint, dtype=int).tolist()


@pytest.mark.parametrize(
    ("ends", "dtype"), [((0, 300), "int8"), ((-1.0, 3.0), "uint8"), ((0, 1e40), "float32")]
)
def test_an_end_that_does_not_fit(library, ends, dtype):
    xp = ctp.namespace(library)
    with pytest.raises(ctp.DTypeError, match=f"does not fit {dtype}"):
        xp.linspace(*ends, 3, dtype=getattr(xp, dtype))


def test_an_end_that_does_not_fit_the_default_dtype(library):
    xp = ctp.namespace(library)
    if ctp.dtype(xp.linspace(0, 1, 2)) == "float64":
        assert float(xp.linspace(0, 1e40, 3)[1]) == 5e39
    else:
        with pytest.raises(ctp.DTypeError, match="does not fit float32"):
            xp.linspace(0, 1e40, 3)


def test_an_end_that_is_left_out_need_not_fit(library):
    xp = ctp.namespace(library)
    result = xp.linspace(0, 256, 4, dtype=xp.uint8, endpoint=False)
    assert ctp.to_array(result).tolist() == [0, 64, 128, 192]
