"""Which arrays are views of which, under `ctp.patch`, and keeping them equal.

MLX's arrays never share a write: assignment gives one array object new values. So a write to a view
is repeated on its base, and the other views that it touches are read from the base again. All of
that is lazy, and made of operations that MLX can transform.

Callers hold `_streams.lock`.
"""

import weakref
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp_adapters.mlx._keys import native_set
from ctp_adapters.mlx._streams import CPU, using
from ctp_adapters.mlx._tracing import evaluate
from ctp_adapters.mlx.patch import layouts, threads
from ctp_adapters.mlx.patch.layouts import Layout


class _Record(weakref.ref[Array]):
    """Of a base or a view. A view keeps its base alive, and nothing here keeps a view alive."""

    __slots__ = ("base", "key", "layout", "views")
    #: `None` for a base.
    base: Array
    key: int
    layout: Layout
    #: The views of the base, by `id`. All of their records share this.
    views: dict[int, "_Record"]


#: Whether the patch is in force.
tracking = False
#: By `id`, as an MLX array takes no attributes.
_records: dict[int, _Record] = {}
#: By the `id` of a base whose memory NumPy can write to: what NumPy holds it by.
loans: dict[int, weakref.ref[Any]] = {}


def start() -> None:
    global tracking
    tracking = True


def stop() -> None:
    """Make every view an array of its own."""
    global tracking
    tracking = False
    for record in _records.copy().values():
        _forget(record)
    loans.clear()


def _remember(x: Array, layout: Layout, base: Array, views: dict[int, _Record]) -> _Record:
    record = _Record(x, _forget)
    record.key, record.layout, record.base, record.views = id(x), layout, base, views
    _records[record.key] = record
    return record


def _forget(record: _Record) -> None:
    # The collector may call this at any time, so loops over records work on a copy.
    _records.pop(record.key, None)
    record.views.pop(record.key, None)


def layout_of(x: Array) -> Layout:
    record = _records.get(id(x))
    return layouts.row_major(x.shape, x.itemsize) if record is None else record.layout


def base_of(x: Array) -> Array:
    """Return the array of which `x` is a view, or else `x`."""
    record = _records.get(id(x))
    return x if record is None or record.base is None else record.base


def add_view(view: Array, of: Array, layout: Layout) -> None:
    if tracking and layout.size:
        parent = _records.get(id(of)) or _remember(of, layout_of(of), None, {})
        base = of if parent.base is None else parent.base
        parent.views[id(view)] = _remember(view, layout, base, parent.views)


def is_at(view: Array, x: Array, key: tuple[Any, ...]) -> bool:
    """Tell whether `view` is `x[key]`, for a basic key and a view of the same base."""
    if view.dtype != x.dtype:
        return False
    # With a new axis, as NumPy gives no array for one element.
    return layouts.same(layout_of(view)[None], layout_of(x)[(None, *key)])


def check_writable(x: Array) -> None:
    if (record := _records.get(id(x))) is not None and not record.layout.flags.writeable:
        raise ValueError(
            "This array is a broadcast or a diagonal, and so is read-only. Write to a copy."
        )


def spread_write(x: Array, key: Any = ...) -> None:
    """Show a write to `x[key]`, for a basic key, in the base and the other views of `x`."""
    base = base_of(x)
    if x is not base:
        native_set(base, ..., layouts.written(base, layout_of(x), x))
    if loans.pop(id(base), None):
        # The values move to other memory, and none may wait in that which NumPy still has.
        evaluate(base, *_refresh(base, layout_of(base)))
    elif id(base) in _records:
        threads.hand_over(base, x, *_refresh(base, layout_of(x)[key], but=x))
    else:
        threads.hand_over(x)


def _refresh(base: Array, changed: Layout, but: Array = None) -> list[Array]:
    """Read the views that overlap `changed` from their base again, and return them."""
    refreshed = []
    for record in _records[id(base)].views.copy().values() if id(base) in _records else ():
        if (x := record()) is not None and x is not but and layouts.overlap(record.layout, changed):
            native_set(x, ..., layouts.read(base, record.layout, x.dtype))
            refreshed.append(x)
    return refreshed


def unshare(base: Array) -> None:
    """Give a base and its views row-major memory that no other array reads, now or lazily."""
    threads.share_streams()
    native_set(base, ..., _in_own_memory(base))
    # The views stay lazy, so that those that MLX must gather still see what NumPy writes.
    _refresh(base, layout_of(base))
    mx.eval(base)


def _in_own_memory(x: Array) -> Array:
    """Update none of the elements. For that, MLX copies them only if something else holds them."""
    with using(CPU):
        flat = mx.contiguous(mx.flatten(x))
        return mx.reshape(mx.slice_update(flat, mx.zeros(0, x.dtype), mx.array([0]), [0]), x.shape)


def safe_from_numpy(result: Array, source: Array) -> Array:
    """Return `result`, computed now if NumPy could still write to the memory of `source`."""
    if id(base_of(source)) in loans:
        result = _in_own_memory(result)
        evaluate(result)
    return result
