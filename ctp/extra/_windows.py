"""`sliding_windows`."""

from collections.abc import Sequence

from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.derivatives.attaching import may_differentiate
from ctp._portable.dispatch import BODIES, portable, public
from ctp._portable.toolkit import Toolkit

Sizes = int | Sequence[int]


@public
def sliding_windows(
    kit: Toolkit, x: Array, size: Sizes, /, *, axis: Sizes | None = -1, step: Sizes = 1
) -> Array:
    """Return every run of `size` neighbours along an axis, in a new last axis.

    Parameters
    ----------
    x : array
    size : int or tuple of int
        With a tuple, each of the axes gets a new one.
    axis : int or tuple of int, optional
        By default the last axes, as many as there are sizes.
    step : int or tuple of int, optional
        The distance from one window to the next.

    Returns
    -------
    array
        It may be a view in which windows overlap, so do not write to it.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.sliding_windows(ctp.tensor("numpy", [1, 2, 3, 4, 5]), 3, step=2)
    array([[1, 2, 3],
           [3, 4, 5]])
    """
    (x,) = kit.together(x)
    sizes, steps = arguments.integers(size, "size"), arguments.integers(step, "step")
    axes = arguments.axes_of(range(-len(sizes), 0) if axis == -1 else axis, x.ndim)
    sizes, steps = (each * len(axes) if len(each) == 1 else each for each in (sizes, steps))
    if not len(axes) == len(sizes) == len(steps):
        raise ShapeError(f"size={size} and step={step} do not match the axes {axes}.")
    # The libraries' views lack derivatives or batching rules.
    along = BODIES["extra.sliding_windows"] if may_differentiate(kit, x) else _windows
    for a, n, stride in zip(axes, sizes, steps, strict=True):
        (length,) = arguments.known([kit.shape(x)[a]], "sliding_windows")
        if not 0 < n <= length:
            raise ShapeError(f"A window of size {n} does not fit an axis of length {length}.")
        x = along(
            kit, x, axis=a, size=n, step=min(arguments.count(stride, "step", least=1), length)
        )
    return x


@portable("extra.sliding_windows")
def _windows(kit: Toolkit, x: Array, *, axis: int, size: int, step: int) -> Array:
    xp, count = kit.xp, (x.shape[axis] - size) // step + 1
    places = kit.arange(count, x)[:, None] * step + kit.arange(size, x)
    taken = xp.take(x, xp.reshape(places, (-1,)), axis=axis)
    windows = xp.reshape(taken, (*x.shape[:axis], count, size, *x.shape[axis + 1 :]))
    return xp.moveaxis(windows, axis + 1, -1)
