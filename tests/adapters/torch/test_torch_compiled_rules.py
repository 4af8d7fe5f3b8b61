"""ctp's derivative rules under a `torch.compile` of the user's own."""

import math
import warnings

import numpy as np
import pytest

import ctp

torch = pytest.importorskip("torch")
xp = ctp.namespace("torch")


def slope(function, values):
    x = torch.tensor(values, requires_grad=True)
    with warnings.catch_warnings():  # PyTorch warns about itself as its compiler loads.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.compiler.reset()
        torch.compile(lambda x: function(x), fullgraph=True, backend="aot_eager")(x).backward()
    return x.grad.numpy()


@pytest.mark.parametrize(
    ("function", "values", "wanted"),
    [
        pytest.param(xp.tanh, 20.0, math.cosh(20) ** -2, id="tanh"),
        pytest.param(xp.expm1, -30.0, math.exp(-30), id="expm1"),
        pytest.param(lambda x: xp.hypot(x[0], x[1]), [0.0, 0.0], [0, 0], id="hypot"),
        pytest.param(xp.linalg.det, [[1.0, 2], [2, 4]], [[4, -2], [-2, 1]], id="det"),
        pytest.param(
            lambda x: xp.linalg.slogdet(x).logabsdet, [[2.0, 0], [0, 4]], np.diag([0.5, 0.25])
        ),
        pytest.param(
            lambda x: xp.sum(xp.linalg.eigh(x).eigenvalues), [[1.0, 0], [0, 1]], np.eye(2)
        ),
    ],
)
def test_the_rule_holds(function, values, wanted):
    np.testing.assert_allclose(slope(function, values), wanted, rtol=1e-5)
