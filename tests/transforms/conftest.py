from functools import partial
from types import SimpleNamespace

import pytest
from helpers import each, needs

import ctp


@pytest.fixture(
    params=[
        *each("torch", "jax", "mlx"),
        *(pytest.param(f"numpy {name}", marks=needs(name)) for name in ("jax", "torch")),
    ]
)
def ad(request):
    """`make`, which makes arrays, and ctp's derivatives with the engine to use."""
    library, _, engine = request.param.partition(" ")
    names = ("grad", "jvp", "vjp", "jacobian", "hessian")
    return SimpleNamespace(
        library=library,
        make=lambda values, dtype="float32": ctp.tensor(library, values, dtype=dtype),
        **{name: partial(getattr(ctp, name), engine=engine or None) for name in names},
    )
