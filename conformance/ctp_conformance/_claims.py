"""What a backend is held to: its pinned gaps, its declaration, or whatever it does not refuse."""

import re
from importlib.util import find_spec

import ctp
from ctp._base import dtypes as _dtypes
from ctp._evidence import manifest, probing
from ctp._seam.deviations import Deviation
from ctp_conformance._report import DEVIATION, FAILED, PASSED, UNEXPECTED_PASS


def claims(backend: ctp.Backend, capability: str, dtype: str | None = None) -> bool:
    """Tell whether `capability` must work for `dtype`, or else for the usual dtype.

    Unlike `ctp.supports`, this does not excuse a function because it gives a wrong result.
    """
    if dtype is None:
        held = (d for d in probing.by_preference(capability) if _holds(backend, d))
        dtype = next(held, None)
    if dtype is None or dtype not in manifest.dtypes_of(capability) or not _holds(backend, dtype):
        return False
    if backend._adapter.built_in:
        return backend._adapter.library.why_lacking(capability, dtype, backend._device) is None
    if backend._declared is not None:
        return capability in backend._declared or capability == dtype
    return _gives_a_result(backend, capability, dtype)


def why_not_claimed(backend: ctp.Backend, capability: str, dtype: str | None) -> str:
    """Return the reason that the adapter gives for lacking this, or nothing if it gives none."""
    dtype = dtype or probing.by_preference(capability)[0]
    return backend._adapter.library.why_lacking(capability, dtype, backend._device) or ""


def _holds(backend: ctp.Backend, dtype: str) -> bool:
    if dtype == "bfloat16" and find_spec("ml_dtypes") is None:
        return False  # NumPy could not hold the expected values.
    if backend._adapter.built_in:
        return backend._adapter.library.why_lacking(dtype, dtype, backend._device) is None
    if backend._declared is not None and not backend._declared.isdisjoint(_dtypes.ALL):
        return dtype in backend._declared
    return _gives_a_result(backend, dtype, None)


def _gives_a_result(backend: ctp.Backend, capability: str, dtype: str | None) -> bool:
    problem = probing.problem_with(backend, capability, dtype)
    return problem is None or problem.wrong


def judge(backend: ctp.Backend, test: str, outcome: str, detail: str) -> tuple[str, str]:
    """Return the outcome and detail of a test, given the backend's known deviations."""
    for deviation in (Deviation(*row) for row in backend._adapter.library.deviations):
        # Not fnmatch: ids are full of brackets.
        if re.fullmatch(".*".join(map(re.escape, deviation.test.split("*"))), test):
            if outcome == FAILED or (outcome == PASSED and not deviation.intermittent):
                listed = DEVIATION if outcome == FAILED else UNEXPECTED_PASS
                return listed, f"{deviation.kind}: {deviation.reason}"
            break
    return outcome, detail
