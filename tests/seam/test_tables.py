"""The adapters' tables, and extensions: one portable body, which a table may override."""

import importlib

import numpy as np
import pytest
from helpers import ROOT, each, name_of

import ctp
from ctp._evidence import manifest
from ctp._portable.dispatch import STEPS, portable, public
from ctp._seam.table import native


@pytest.mark.parametrize(
    "library", each("numpy", "torch", "jax", "mlx", "dask", "cupy", "array_api_strict")
)
def test_each_row_names_a_capability_and_gives_a_reason(library):
    table = importlib.import_module(f"ctp_adapters.{library}").adapter.table
    for module in (ctp.extra, ctp.special):
        [getattr(module, name) for name in module.__all__]  # This declares their steps.
    for module in ("ctp.sparse._matrix", "ctp.random._counts"):
        importlib.import_module(module)
    assert table and set(table) <= {*manifest.FUNCTIONS, *STEPS}
    assert [name for name, row in table.items() if not row.reason.endswith(".")] == []


@public
@portable("extra.gram")
def gram(kit, x, /, *, twice=False):
    """A function for these tests."""
    return kit.xp.matmul(x, kit.xp.matmul(x, x) if twice else x)


def test_every_backend_gets_the_portable_body(xp):
    x = ctp.tensor(xp, [[1.0, 2.0], [3.0, 4.0]])
    assert ctp.to_array(gram(x)).tolist() == [[7, 10], [15, 22]]
    assert name_of(ctp.namespace(gram(x))) == name_of(xp)


def test_a_backend_from_outside_gets_it_too(registry, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs" / "examples" / "tiny-backend")
    tiny = importlib.import_module("tiny_backend")
    ctp.register_backend(tiny.backend)
    result = gram(ctp.tensor("tiny", [[2.0]]), twice=True)
    assert (type(result), ctp.to_array(result).tolist()) == (tiny.Array, [[8]])


def test_a_row_overrides_it_or_leaves_input_to_it(monkeypatch):
    def override(x, /, *, twice=False):
        return NotImplemented if twice else "overridden"

    table = ctp.find_backend("numpy")._adapter.table
    monkeypatch.setitem(table, "extra.gram", native(override, "It is quicker."))
    assert gram(np.eye(2)) == "overridden"
    assert gram(np.array([[2]]), twice=True).tolist() == [[8]]
    assert ctp.to_array(gram(ctp.tensor("dask", [[2]]))).tolist() == [[4]]


def test_an_extension_needs_arrays_of_one_library():
    both = public(lambda kit, x, y: kit.together(x, y) and kit.xp)
    assert both(2.0, np.ones(1)) is ctp.namespace("numpy")
    with pytest.raises(ctp.BackendError, match="both numpy and dask"):
        both(np.ones(1), ctp.tensor("dask", [1.0]))
    with pytest.raises(ctp.BackendError, match="must be an array"):
        both(1, [2])
