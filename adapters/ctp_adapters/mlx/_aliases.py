"""Which arrays are views of which, under `ctp.patch`, and keeping them equal.

MLX's arrays never share a write: assignment gives one array object new values. So a write to a view
is repeated on its base, and the other views that it touches are read from the base again. All of
that is lazy, and made of operations that MLX can transform.

Callers hold `_threads.lock`.
"""

import weakref
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp_adapters.mlx import _layouts as layouts
from ctp_adapters.mlx import _threads as threads
from ctp_adapters.mlx._layouts import Layout, native_set


class Family:
    """A base and its views. A view keeps the base alive, and nothing here keeps a view alive."""

    __slots__ = ("__weakref__", "base", "layout", "views")

    def __init__(self, base: Array) -> None:
        self.base = base
        self.layout = layouts.row_major(base.shape, base.itemsize)
        self.views: dict[int, _View] = {}


class _View(weakref.ref[Array]):
    __slots__ = ("family", "key", "layout")
    family: Family
    key: int
    layout: Layout


#: Whether the patch is in force.
tracking = False
# An MLX array takes no attributes, so these go by the `id` of a view, and of a base.
_views: dict[int, _View] = {}
_families: weakref.WeakValueDictionary[int, Family] = weakref.WeakValueDictionary()
#: The families whose memory NumPy can write to, and what NumPy holds it by.
loans: dict[Family, weakref.ref[Any]] = {}


def start() -> None:
    global tracking
    tracking = True


def stop() -> None:
    """Make every view an array of its own."""
    global tracking
    tracking = False
    for view in _views.copy().values():
        _forget(view)
    _families.clear()
    loans.clear()


def locate(x: Array) -> tuple[Family, Layout]:
    """Return the family of `x`, which is new if it had none, and its layout there."""
    if (view := _views.get(id(x))) is not None:
        return view.family, view.layout
    if (family := _families.get(id(x))) is None:
        family = _families[id(x)] = Family(x)
    return family, family.layout


def add_view(x: Array, family: Family, layout: Layout) -> None:
    if tracking and x.size:
        view = _View(x, _forget)
        view.key, view.family, view.layout = id(x), family, layout
        _views[view.key] = family.views[view.key] = view


def _forget(view: _View) -> None:
    # The collector may call this at any time, so loops over the views work on a copy.
    _views.pop(view.key, None)
    view.family.views.pop(view.key, None)


def is_view(x: object) -> bool:
    return id(x) in _views


def _family_of(x: Array) -> Family | None:
    view = _views.get(id(x))
    return _families.get(id(x)) if view is None else view.family


def check_writable(x: Array) -> None:
    if (view := _views.get(id(x))) is not None and not view.layout.flags.writeable:
        raise ValueError(
            "This array is a broadcast or a diagonal, and so is read-only. Write to a copy."
        )


def spread_write(x: Array, key: Any = ...) -> None:
    """Show a write to `x[key]`, for a basic key, in the base and the other views of `x`."""
    if (family := _family_of(x)) is None:
        threads.hand_over(x)
        return
    base, layout = family.base, locate(x)[1]
    if x is not base:
        native_set(base, ..., layouts.written(base, layout, x))
    # A loan ends here, as the values move to other memory.
    was_lent = loans.pop(family, None) is not None
    refreshed = _refresh(family, family.layout if was_lent else layout[key], but=x)
    (threads.evaluate if was_lent else threads.hand_over)(base, x, *refreshed)


def _refresh(family: Family, changed: Layout, but: Array = None) -> list[Array]:
    refreshed = []
    for view in family.views.copy().values():
        if (x := view()) is not None and x is not but and layouts.overlap(view.layout, changed):
            native_set(x, ..., layouts.read(family.base, view.layout, x.dtype))
            refreshed.append(x)
    return refreshed


def unshare(family: Family) -> None:
    """Give a family row-major memory that no other array reads, now or lazily."""
    native_set(family.base, ..., _in_own_memory(family.base))
    refreshed = _refresh(family, family.layout)
    mx.eval(family.base)
    threads.hand_over(*refreshed)


def _in_own_memory(x: Array) -> Array:
    """Update none of the elements. For that, MLX copies them only if something else holds them."""
    with mx.stream(mx.cpu):
        flat = mx.contiguous(mx.flatten(x))
        return mx.reshape(mx.slice_update(flat, mx.zeros(0, x.dtype), mx.array([0]), [0]), x.shape)


def safe_from_numpy(result: Array, source: Array) -> Array:
    """Return `result`, computed now if NumPy could still write to the memory of `source`."""
    if _family_of(source) in loans:
        result = _in_own_memory(result)
        threads.evaluate(result)
    return result
