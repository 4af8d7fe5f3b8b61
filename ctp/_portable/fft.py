"""Fourier transforms of Hermitian signals, sample frequencies, and the arguments of `fftn`."""

from collections.abc import Sequence

from ctp._base.types import XP, Array, Device, DType

Sizes = Sequence[int] | None

_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def hfft(
    xp: XP, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    """The real spectrum of a signal with Hermitian symmetry."""
    return xp.fft.irfft(xp.conj(x), n=n, axis=axis, norm=_OPPOSITE.get(norm, norm))


def ihfft(
    xp: XP, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    """The inverse of `hfft`."""
    return xp.conj(xp.fft.rfft(x, n=n, axis=axis, norm=_OPPOSITE.get(norm, norm)))


def fftfreq(
    xp: XP, n: int, /, *, d: float = 1.0, dtype: DType = None, device: Device = None
) -> Array:
    """The frequencies of `fft`, for samples `d` apart."""
    cycles = xp.roll(xp.arange(-(n // 2), (n + 1) // 2, device=device), (n + 1) // 2)
    return _frequencies(xp, cycles, n * d, dtype)


def rfftfreq(
    xp: XP, n: int, /, *, d: float = 1.0, dtype: DType = None, device: Device = None
) -> Array:
    """The frequencies of `rfft`, for samples `d` apart."""
    return _frequencies(xp, xp.arange(n // 2 + 1, device=device), n * d, dtype)


def _frequencies(xp: XP, cycles: Array, duration: float, dtype: DType) -> Array:
    if dtype is None:
        dtype = xp.__array_namespace_info__().default_dtypes()["real floating"]
    # In half precision the count or the duration alone may overflow.
    wide = xp.float32 if xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits < 32 else dtype
    result = xp.astype(cycles, wide) / duration
    return result if wide == dtype else xp.astype(result, dtype)


def sizes_and_axes(x: Array, s: Sizes, axes: Sizes) -> tuple[list[int] | None, list[int]]:
    """Read those arguments of `fftn` and its like. A size of -1 stands for that of the axis."""
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    if s is None:
        return None, list(axes)
    if len(s) != len(axes):
        raise ValueError(f"s={s} and axes={axes} differ in length.")
    return [x.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True)], list(axes)
