"""Fourier transforms of Hermitian signals, and sample frequencies."""

from ctp._base.types import XP, Array, Device, DType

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
