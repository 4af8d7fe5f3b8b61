"""What SciPy, scikit-learn and their tests ask of a namespace function and of an array."""

import numpy as np
import pytest
from helpers import assert_near, needs

import ctp


class Unknown:
    def __array_namespace__(self, api_version=None):
        return "its own namespace"


@pytest.mark.parametrize("use_compat", [None, True, False])
def test_use_compat_is_ignored(use_compat):
    assert ctp.namespace(np.ones(1), use_compat=use_compat) is ctp.namespace("numpy")


def test_an_unknown_array_has_whatever_namespace_it_gives():
    assert ctp.namespace(Unknown(), 1.0, Unknown()) == "its own namespace"
    for arrays in [(Unknown(), np.ones(1)), (np.ones(1), Unknown())]:
        with pytest.raises(TypeError, match="ndarray"):
            ctp.namespace(*arrays)


def test_to_array_takes_python_data():
    assert type(ctp.to_array(2.5)) is np.float64
    assert ctp.to_array([[1, 2]], dtype="float32").tolist() == [[1.0, 2.0]]
    with pytest.raises(ctp.Error):
        ctp.to_array("text")


@needs("mlx")
def test_the_parts_of_a_patched_mlx_array_can_be_set():
    with ctp.patch("mlx"):
        z, x = ctp.tensor("mlx", [1 + 2j, 3 + 4j]), ctp.tensor("mlx", [1.0, 2.0])
        z.real, z.imag, x.real = x, 7, 5
        assert_near(z, [1 + 7j, 2 + 7j])
        assert_near(x, [5, 5])
        with pytest.raises(TypeError, match="no imaginary part"):
            x.imag = 1
        with pytest.raises(TypeError, match="dtype"):
            x += z
