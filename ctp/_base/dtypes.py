"""Dtypes as names, and the rules between them. No array library is involved."""

from __future__ import annotations

from typing import Any

from ctp._base.errors import DTypeError, suggestion

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGER = SIGNED + UNSIGNED
HALF = ("float16", "bfloat16")
REAL_FLOATING = (*HALF, "float32", "float64")
COMPLEX = ("complex64", "complex128")
FLOATING = REAL_FLOATING + COMPLEX
REAL = INTEGER + REAL_FLOATING
NUMERIC = INTEGER + FLOATING
ALL = BOOL + NUMERIC
#: The dtypes that the Array API standard defines.
STANDARD = tuple(name for name in ALL if name not in HALF)

#: The standard's name for each dtype's kind.
KIND = {
    name: kind
    for kind, names in {
        "bool": BOOL,
        "signed integer": SIGNED,
        "unsigned integer": UNSIGNED,
        "real floating": REAL_FLOATING,
        "complex floating": COMPLEX,
    }.items()
    for name in names
}
BITS = {"bool": 8} | {name: int(name.lstrip("abcefilmnoptux")) for name in NUMERIC}
INTEGER_RANGE = {name: (-(2 ** (BITS[name] - 1)), 2 ** (BITS[name] - 1) - 1) for name in SIGNED}
INTEGER_RANGE |= {name: (0, 2 ** BITS[name] - 1) for name in UNSIGNED}
#: The dtype of each floating dtype's real part.
REAL_PART = {name: name for name in REAL_FLOATING} | {
    "complex64": "float32",
    "complex128": "float64",
}

_SIGNIFICAND_AND_EXPONENT = {
    "float16": (11, 15),
    "bfloat16": (8, 127),
    "float32": (24, 127),
    "float64": (53, 1023),
}


def kinds_of(name: str) -> dict[str, bool]:
    """Answer `isdtype` for each of the standard's kinds."""
    answers = {kind: kind == KIND[name] for kind in KIND.values()}
    return answers | {"integral": name in INTEGER, "numeric": name in NUMERIC}


def epsilon(name: str) -> float:
    """Return the distance from 1 to the next value of a floating dtype."""
    return 2.0 ** (1 - _SIGNIFICAND_AND_EXPONENT[REAL_PART[name]][0])


def smallest_normal(name: str) -> float:
    return 2.0 ** (1 - _SIGNIFICAND_AND_EXPONENT[REAL_PART[name]][1])


def largest(name: str) -> float:
    return (2 - epsilon(name)) * 2.0 ** _SIGNIFICAND_AND_EXPONENT[REAL_PART[name]][1]


def holds(wide: str, narrow: str) -> bool:
    """Tell whether every value of the second dtype is one of the first."""
    if narrow in (wide, "bool") or wide == "bool":
        return narrow in (wide, "bool")
    if wide in INTEGER:
        low, high = INTEGER_RANGE[wide]
        return narrow in INTEGER and all(low <= end <= high for end in INTEGER_RANGE[narrow])
    if narrow in INTEGER:
        return INTEGER_RANGE[narrow][1] * epsilon(wide) <= 2
    return promote(wide, narrow) == wide


def holding(a: str, b: str) -> list[str]:
    """Return the dtypes that hold every value of two others, the most fitting first."""
    kind = FLOATING if a in FLOATING or b in FLOATING else INTEGER
    fitting = [name for name in (a, b, *kind) if holds(name, a) and holds(name, b)]
    return [name for name in fitting if name in (a, b) or name not in HALF]


def overflow_threshold(name: str) -> int:
    """Return the smallest magnitude that a floating dtype rounds to infinity."""
    digits, exponent = _SIGNIFICAND_AND_EXPONENT[REAL_PART[name]]
    return 2 ** (exponent + 1) - 2 ** (exponent - digits)


def spelling(dtype: object) -> str:
    """Return what a dtype object calls itself: "float32" for `torch.float32` or `np.float32`."""
    if isinstance(dtype, str):
        return dtype
    if isinstance(dtype, type):
        return dtype.__name__.rstrip("_")
    name = getattr(dtype, "name", None)
    return name if isinstance(name, str) else str(dtype).rpartition(".")[2]


_NUMPY_NAMES: dict[object, str] = {}


def numpy_name(dtype: Any) -> str:
    """Return the name of a NumPy dtype of either byte order. `dtype.name` takes microseconds."""
    name = _NUMPY_NAMES.get(dtype)
    if name is None:
        if dtype.name not in BITS:
            raise unknown(dtype)
        name = _NUMPY_NAMES[dtype] = dtype.name
    return name


def unknown(dtype: object) -> DTypeError:
    """Return the error for something that is none of ctp's dtypes."""
    hint = suggestion(spelling(dtype).lower(), ALL)
    return DTypeError(f"{dtype!r} is not one of ctp's dtypes ({', '.join(ALL)}).{hint}")


def complex_of(name: str) -> str:
    """Return the narrowest complex dtype that holds a floating one."""
    return "complex128" if REAL_PART[name] == "float64" else "complex64"


def promote(a: str, b: str) -> str:
    """Return the standard's common dtype; an integer with a floating dtype gives the latter."""
    if a == b:
        return a
    if a in INTEGER and b in INTEGER:
        return _promote_integers(a, b)
    if "bool" in (a, b):
        raise DTypeError(f"{a} and {b} have no common dtype. Convert one with ctp.as_dtype.")
    if a in INTEGER or b in INTEGER:
        return b if a in INTEGER else a
    real = "float64" if "float64" in (REAL_PART[a], REAL_PART[b]) else "float32"
    return complex_of(real) if a in COMPLEX or b in COMPLEX else real


def _promote_integers(a: str, b: str) -> str:
    if (a in SIGNED) == (b in SIGNED):
        return a if BITS[a] > BITS[b] else b
    signed, unsigned = (a, b) if a in SIGNED else (b, a)
    if unsigned == "uint64":
        raise DTypeError(f"No integer dtype holds both {a} and {b}. Convert one with ctp.as_dtype.")
    return f"int{max(BITS[signed], 2 * BITS[unsigned])}"


def check_cast(source: str, target: str) -> None:
    """Refuse the one conversion that the standard forbids, and that libraries disagree on."""
    if source in COMPLEX and target in REAL:
        raise DTypeError(
            f"Converting {source} to {target} would drop the imaginary part. "
            "Take xp.real(x) or xp.abs(x) first."
        )
