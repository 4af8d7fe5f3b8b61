"""Every operation, described once. Probes, tiers, support tables and benchmarks read this."""

from collections.abc import Iterable

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, suggestion
from ctp._evidence.manifest import elementwise, extensions, functions, generics, linalg_and_fft
from ctp._evidence.manifest.model import (
    DEVICE,
    DTYPE,
    Index,
    Mask,
    Operation,
    Sample,
    result_dtypes,
)
from ctp._evidence.manifest.workloads import WORKLOADS

__all__ = [
    "CALLABLES",
    "CAPABILITIES",
    "DEVICE",
    "DTYPE",
    "EXTENSIONS",
    "FUNCTIONS",
    "GENERICS",
    "OPERATIONS",
    "TIERS",
    "WORKLOADS",
    "Index",
    "Mask",
    "Operation",
    "Sample",
    "capability_name",
    "capability_names",
    "dtypes_of",
    "result_dtypes",
]

TIERS = {
    "A": "creation, inspection, DLPack",
    "B": "manipulation, indexing",
    "C": "elementwise, operators, matmul",
    "D": "data type functions",
    "E": "the rest of the standard",
    "F": "linalg and fft",
    "G": "jit, grad, vmap, loops, extra, special",
    "H": "hard input",
}

#: The standard's functions.
FUNCTIONS = {
    operation.name: operation
    for chapter in (functions, elementwise, linalg_and_fft)
    for operation in chapter.OPERATIONS
}
#: Those of `ctp.extra` and `ctp.special`.
EXTENSIONS = {operation.name: operation for operation in extensions.OPERATIONS}
GENERICS = {operation.name: operation for operation in generics.GENERICS}
# `add` and `reshape` name both a function and a generic; the generic calls the function.
OPERATIONS = GENERICS | {op.name: op for op in generics.FEATURES} | FUNCTIONS | GENERICS
OPERATIONS |= EXTENSIONS
#: All that is called with arrays, in the same way on every backend.
CALLABLES = FUNCTIONS | EXTENSIONS
CAPABILITIES = (*OPERATIONS, *_dtypes.ALL)


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


_SPELLINGS = {_plain(name): name for name in CAPABILITIES}


def capability_name(name: str) -> str:
    """Return the capability's own spelling: "to_array" for "to-array"."""
    if not isinstance(name, str):
        raise ArgumentError(f"A capability is a string such as 'linalg.svd', not {name!r}.")
    found = _SPELLINGS.get(_plain(name))
    if found is None:
        extended = [known for known in CAPABILITIES if known.endswith(f".{_plain(name)}")]
        hint = f" Did you mean {extended[0]!r}?" if extended else suggestion(name, CAPABILITIES)
        raise ArgumentError(f"Unknown capability {name!r}.{hint}")
    return found


def capability_names(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(capability_name, [names] if isinstance(names, str) else names)))


def dtypes_of(capability: str) -> tuple[str, ...]:
    return OPERATIONS[capability].dtypes if capability in OPERATIONS else (capability,)
