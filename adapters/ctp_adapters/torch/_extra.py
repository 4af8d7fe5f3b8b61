"""The rows of `ctp.extra`."""

import math
import warnings
from functools import partial
from typing import Any

import torch

from ctp._adapter_api import STEPS, Array
from ctp._portable import kernels
from ctp._portable.sparse import accurately, compressed_rows
from ctp_adapters.torch._adapter import kit, xp
from ctp_adapters.torch._promotion import WIDE_UNSIGNED
from ctp_adapters.torch._reading import is_readable

_REDUCTIONS = {"multiply": "prod", "minimum": "amin", "maximum": "amax"}
_CONVOLUTIONS = {1: torch.conv1d, 2: torch.conv2d, 3: torch.conv3d}


def _is_plain(*arrays: Array) -> bool:
    """Tell whether these are on the CPU, with no transformation or gradient to serve."""
    return all(is_readable(x) and not x.requires_grad for x in arrays)


def _replace_slices(x: Array, values: Array, *, slices: tuple[slice, ...]) -> Array:
    if _is_plain(x, values):
        return kernels.replace_slices(xp, x, values, slices=slices)
    if x.is_complex():
        return NotImplemented  # `slice_scatter` would have no derivative.
    # Under `vmap`, a write to a copy would fail if only the values are mapped.
    values = values.expand(x[slices].shape)
    for axis, part in enumerate(slices):
        if part.step is not None:
            old = x[(*[slice(None)] * (axis + 1), *slices[axis + 1 :])]
            values = old.slice_scatter(values, axis, part.start, part.stop, part.step)
    return values


def _as_signed(step: str, x: Array, *others: Array, **options: Any) -> Any:
    """Serve the unsigned dtypes that have no kernels. With the top bit flipped, order is kept."""
    if (signed := WIDE_UNSIGNED.get(x.dtype)) is None:
        return NotImplemented
    flip = 0 if options.get("operation") in ("add", "multiply") else torch.iinfo(signed).min
    arrays = [a.view(signed) ^ flip if a.dtype is x.dtype else a for a in (x, *others)]
    result = STEPS[step](kit, *arrays, **options)
    if isinstance(result, tuple):
        return (result[0] ^ flip).view(x.dtype), *result[1:]
    return (result ^ flip).view(x.dtype)


def _update(x: Array, rows: Array, values: Array, operation: str) -> Array:
    values = values.expand(rows.shape[0], *x.shape[1:])
    places = rows.view(-1, *[1] * (x.ndim - 1)).expand(values.shape)
    if operation == "set":
        return x.scatter(0, places, values)
    if operation == "add":
        return x.scatter_add(0, places, values)
    return x.scatter_reduce(0, places, values, _REDUCTIONS[operation])


def _scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    if x.dtype in WIDE_UNSIGNED:
        return _as_signed("extra.at.scatter", x, rows, values, operation=operation, drops=drops)
    if operation == "set" and not drops and _is_plain(x, rows, values):
        return _update(x, rows, values, operation)  # On the CPU it goes in order.
    if operation == "multiply" and not _is_plain(x, rows, values):
        return NotImplemented  # Its derivative reads values, and a GPU has none for complex.
    return kernels.scatter(xp, _update, x, rows, values, operation=operation, drops=drops)


def _bincount(x: Array, weights: Array | None, *, length: int) -> Array:
    if weights is not None or not (is_readable(x) and x.numel()):
        return NotImplemented
    low, high = x.aminmax()
    return torch.bincount(x, minlength=length) if low >= 0 and high < length else NotImplemented


def _histogram(x: Array, edges: Array, weights: Array | None) -> Array:
    # It counts in the dtype of `x`, and only on the CPU.
    countable = x.dtype is torch.float64 or (x.dtype is torch.float32 and x.numel() <= 2**24)
    if weights is not None or x.dtype is not edges.dtype or not (countable and _is_plain(x, edges)):
        return NotImplemented
    return torch.histogram(x, edges).hist.long()


def _select(x: Array, *, k: int, largest: bool) -> Array:
    return torch.topk(x, k, largest=largest, sorted=False).indices


def _convolve(x: Array, kernel: Array) -> Array:
    if x.ndim not in _CONVOLUTIONS or not (x.is_floating_point() or x.is_complex()):
        return NotImplemented
    if x.is_cuda:  # cuDNN would compute float32 with three digits.
        x, kernel = (a.to(torch.promote_types(a.dtype, torch.float64)) for a in (x, kernel))
    flipped = kernel.flip(tuple(range(x.ndim)))
    convolve, overlap = _CONVOLUTIONS[x.ndim], kernel.shape[0] - 1
    # In double precision a CPU copies the input for each element of the kernel, so go by parts.
    is_copied = x.is_cpu and x.dtype in (torch.float64, torch.complex128)
    step = max(1, max(x.numel(), 2**20) // (x[0].numel() * kernel.numel())) if is_copied else len(x)
    parts = [x[i : i + step + overlap] for i in range(0, len(x) - overlap, step)]
    results = [convolve(part[None, None], flipped[None, None])[0, 0] for part in parts]
    return torch.cat(results) if len(results) > 1 else results[0]


def _solve_triangular(a: Array, b: Array, *, upper: bool, unit_diagonal: bool) -> Array:
    return torch.linalg.solve_triangular(a, b, upper=upper, unitriangular=unit_diagonal)


def _lu_factor(a: Array) -> Any:
    lu, pivots, _ = torch.linalg.lu_factor_ex(a)
    return lu, pivots - 1


def _lu_solve(lu: Array, pivots: Array, b: Array) -> Array:
    if lu.is_mps:
        return NotImplemented
    return torch.linalg.lu_solve(lu, (pivots + 1).int(), b)


def _lstsq(a: Array, b: Array, *, rtol: float) -> Array:
    # Only the CPU has a driver for any rank. LAPACK takes a tolerance of 0 or 1 for its default.
    if not (0 < rtol < 1 and _is_plain(a, b) and (a.sum() + b.sum()).isfinite()):
        return NotImplemented
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (x.expand(*batch, -1, -1) for x in (a, b))
    return torch.linalg.lstsq(a, b, rtol, driver="gelsd").solution


def _sparse_product(values: Array, rows: Array, columns: Array, x: Array, *, length: int) -> Array:
    shape = length, x.shape[0]
    is_floating = x.is_floating_point() or x.is_complex()
    # Without MKL, as on Apple's processors, its CPU kernel does not exist.
    has_kernel = torch.backends.mkl.is_available() and is_floating and math.prod(shape) < 2**63
    if not (has_kernel and _is_plain(values, rows, columns, x)):
        return NotImplemented
    starts, columns, slots = compressed_rows(rows, columns, xp=xp, shape=shape)
    if slots is not None:
        values = values.new_zeros(columns.shape).index_add_(0, slots, values)
    with warnings.catch_warnings(action="ignore"):  # It says that the format is in beta.
        matrix = torch.sparse_csr_tensor(
            starts, columns, values.resolve_conj().contiguous(), shape, check_invariants=False
        )
    return matrix @ x.resolve_conj().contiguous()


ROWS = kernels.rows_for(
    {
        "extra.at.combine": partial(_as_signed, "extra.at.combine"),
        "extra.at.mask": partial(_as_signed, "extra.at.mask"),
        "extra.at.scatter": _scatter,
        "extra.at.slices": _replace_slices,
        "extra.bincount": _bincount,
        "extra.convolve": _convolve,
        "extra.histogram": _histogram,
        "extra.lstsq": _lstsq,
        "extra.cumulative_max": lambda x, axis: torch.cummax(x, axis).values,
        "extra.cumulative_min": lambda x, axis: torch.cummin(x, axis).values,
        "extra.lu_factor": _lu_factor,
        "extra.lu_solve": _lu_solve,
        "extra.sliding_windows": lambda x, axis, size, step: x.unfold(axis, size, step),
        "sparse.matmul": accurately(kit, _sparse_product),
        "extra.solve_triangular": _solve_triangular,
        "extra.top_k": partial(_as_signed, "extra.top_k"),
        "extra.top_k.select": _select,
    }
)
