"""Probes: one tiny call from the manifest on the backend's device, held against a known value."""

import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ctp._backends.backend import Backend
from ctp._base import dtypes as _dtypes
from ctp._base import log as _log
from ctp._base.errors import DTypeError, summary
from ctp._base.types import Array
from ctp._evidence import manifest
from ctp._evidence.manifest import DEVICE, DTYPE, Index, Mask, Operation, Sample
from ctp._generics import rules
from ctp._transforms.operands import outside_transformations

#: For a question that names no dtype: the first of these that the backend holds.
_USUAL_DTYPES = ("float32", "float64", "int32", "int64", "bool", "complex64", "complex128")

# One probe at a time: the warning filters that keep it quiet belong to the whole process.
_lock = threading.RLock()
Question = tuple[str, str | None]


class Problem(NamedTuple):
    """Why a probe says no."""

    #: Whether the backend gave a wrong result, as opposed to none.
    wrong: bool
    reason: str


_answers: dict[Hashable, dict[Question, Problem | None]] = {}


def remembered(backend: Backend) -> dict[Question, Problem | None]:
    """Return the answers so far for this device, in the library's present state."""
    adapter = backend._adapter
    return _answers.setdefault((adapter, backend._place, adapter.library.state()), {})


def problem_with(backend: Backend, capability: str, dtype: str | None) -> Problem | None:
    """Return `None` if the capability works. Each question is probed once."""
    answers = remembered(backend)
    question = capability, dtype
    if question not in answers:
        with _lock:
            if question not in answers:
                answers[question] = _ask(backend, capability, dtype)
    return answers[question]


def _ask(backend: Backend, capability: str, dtype: str | None) -> Problem | None:
    if dtype is not None and dtype not in manifest.dtypes_of(capability):
        return Problem(False, f"it is not defined for {dtype}")
    if capability in _dtypes.ALL:
        operation, dtype = manifest.OPERATIONS["tensor_from"], capability
    elif dtype is None:
        if (dtype := usual_dtype(backend, capability)) is None:
            return Problem(False, "the backend holds no dtype for it")
        return problem_with(backend, capability, dtype)
    elif problem := problem_with(backend, dtype, None):
        return problem if capability == "tensor_from" else Problem(False, problem.reason)
    else:
        operation = manifest.OPERATIONS[capability]
    problem = probe(backend, operation, dtype)
    outcome = problem.reason if problem else "works"
    _log.debug("probe", "%s: %s for %s: %s", backend._key, capability, dtype, outcome)
    return problem


def usual_dtype(backend: Backend, capability: str) -> str | None:
    """Return the dtype to try for a question that names none."""
    return next((d for d in by_preference(capability) if not problem_with(backend, d, None)), None)


def by_preference(capability: str) -> list[str]:
    category = manifest.dtypes_of(capability)
    return [dtype for dtype in dict.fromkeys((*_USUAL_DTYPES, *category)) if dtype in category]


@contextmanager
def quietly(backend: Backend) -> Iterator[None]:
    adapter = backend._adapter
    with (
        _lock,
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
        outside_transformations(),
        adapter.transforms.eagerly(),
        adapter.devices.computing_on(backend._device),
    ):
        warnings.simplefilter("ignore")
        yield


def probe(backend: Backend, operation: Operation, dtype: str) -> Problem | None:
    """Run the operation's sample, and return what went wrong, if anything."""
    sample = operation.sample_for(dtype)
    with quietly(backend):
        try:
            result = call(backend, operation, dtype, *arguments(backend, sample, dtype))
            reason = difference(backend, result, sample.expected, operation.result, dtype)
        except Exception as error:
            return Problem(False, summary(error))
    return None if reason is None else Problem(True, reason)


def arguments(backend: Backend, sample: Sample, dtype: str) -> tuple[Any, dict[str, Any]]:
    """Make the sample's positional and keyword arguments on `backend`."""
    adapter, device = backend._adapter, backend._device

    def make(value: Any) -> Any:
        if value is DTYPE:
            return adapter.dtypes.native(dtype, device)
        if isinstance(value, list):
            own = {Index: None, Mask: "bool"}.get(type(value), dtype)
            return rules.tensor_from(adapter, list(value), own, device)
        return tuple(map(make, value)) if isinstance(value, tuple) else value

    args = make(sample.args)
    kwargs = {key: make(value) for key, value in sample.kwargs.items() if value is not DEVICE}
    if device is not None and "device" in sample.kwargs:
        kwargs["device"] = device
    return args, kwargs


def call(backend: Backend, operation: Operation, dtype: str, args: Any, kwargs: Any) -> Any:
    """Call the operation, and return the part of the result to compare."""
    if operation.call is not None:
        return operation.call(backend, dtype, *args, **kwargs)
    result = operation.function(backend._xp)(*args, **kwargs)
    if operation.pick is None or result is None:
        return result
    try:
        return operation.pick(result, backend._xp)
    except AttributeError as error:
        if error.obj is not result:
            raise
        return None  # It lacks a field of the standard's, which `difference` reports as wrong.


def read(backend: Backend, x: Array) -> Any:
    """Return `x` as a NumPy array, one element at a time if the backend cannot export it."""
    try:
        return backend._adapter.memory.to_host(x).array
    except Exception:
        if None in backend._adapter.arrays.shape(x):
            raise
        name = backend._adapter.dtypes.name(x.dtype)
        scalar = bool if name == "bool" else complex if name in _dtypes.COMPLEX else float
        return np.reshape([scalar(x[index]) for index in np.ndindex(*x.shape)], x.shape)


def difference(backend: Backend, result: Any, expected: Any, rule: Any, dtype: str) -> str | None:
    if rule == "python":
        return None if result == expected else f"got {result!r}, expected {expected!r}"
    if isinstance(expected, tuple):
        if not isinstance(result, tuple) or len(result) != len(expected):
            return f"got a {type(result).__name__}, expected a tuple of {len(expected)}"
        part_rules = rule if isinstance(rule, tuple) else (rule,) * len(expected)
        parts = zip(result, expected, part_rules, strict=True)
        return next(filter(None, (difference(backend, *part, dtype) for part in parts)), None)
    allowed = manifest.result_dtypes(rule, dtype)
    try:
        got = backend._adapter.dtypes.name(result.dtype)
    except (AttributeError, DTypeError):
        return f"got {result!r:.60}, expected an array of {' or '.join(allowed)}"
    if got not in allowed:
        return f"got dtype {got}, expected {' or '.join(allowed)}"
    values, wanted = read(backend, result).astype(complex), np.asarray(expected, complex)
    if got == "bool":
        wanted = wanted != 0
    # Loose enough for a factorisation or a GPU's fast functions; far from the next lower precision.
    slack = 0 if got not in _dtypes.FLOATING else 4 if got in _dtypes.HALF else 256
    tolerance = slack and slack * _dtypes.epsilon(got)
    if values.shape != wanted.shape or not np.allclose(values, wanted, tolerance, tolerance):
        return f"got {np.real_if_close(values).tolist()}, expected {expected}"
    return None
