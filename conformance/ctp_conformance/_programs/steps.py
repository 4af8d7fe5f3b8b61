"""The lines of which random programs are made.

A line is Python source, so that a failure can show the program. In it, `{x}` is the last value and
`{y}` another of the same dtype and shape; `{a}` is an axis of `x`, and `{to}` the part of a key
that leads up to that axis; `{d}` is any dtype, and `{k}` a small positive integer.
"""

from typing import NamedTuple

from ctp._base import dtypes as _dtypes

#: The dtypes of inputs and of casts. The first is picked most often.
DTYPES = (
    *("float32", "float32", "float32", "int32", "int8", "uint8", "int16", "bool"),
    *("float16", "float64", "int64"),
)
_INTEGERS = tuple(dtype for dtype in DTYPES if dtype in _dtypes.INTEGER)
_FLOATS = ("float32", "float64")
_NUMBERS = (*_INTEGERS, *_FLOATS, "float16")


class Step(NamedTuple):
    source: str
    #: The dtypes that `x` may have.
    dtypes: tuple[str, ...]
    #: Whether backends may round its result differently.
    rounds: bool
    #: Whether a rounding error in `x` stays a rounding error. Only such steps follow a rounding.
    is_stable: bool


def _steps(
    dtypes: tuple[str, ...], *sources: str, rounds: bool = False, is_stable: bool = False
) -> list[Step]:
    return [Step(source, dtypes, rounds, is_stable) for source in sources]


_LAYOUTS = _steps(
    DTYPES,
    "xp.matrix_transpose({x})",
    "xp.moveaxis({x}, 0, -1)",
    "xp.reshape({x}, (-1,))",
    "xp.reshape({x}, {x}.shape[::-1])",
    "{x}[{to}{k}:]",
    "{x}[{to}:-{k}]",
    "{x}[{to}1::2]",
    "{x}[{to}-1]",
    "{x}[{to}None]",
    "xp.flip({x}, axis={a})",
    "xp.roll({x}, {k}, axis={a})",
    "xp.concat([{x}, {y}], axis={a})",
    "xp.stack([{y}, {x}], axis={a})",
    "xp.broadcast_to({x}, (2, *{x}.shape))",
    "xp.take({x}, xp.asarray([1, 0, -1, 1]), axis={a})",
    "xp.tril({x}, k={k})",
    is_stable=True,
)
_UPDATES = [
    *_steps(
        DTYPES,
        "at({x})[{to}{k}:].set({x}[{to}:-{k}])",
        "at({x})[{to}:-{k}].set({x}[{to}{k}:])",
        "at({x})[{to}::2].set({y}[{to}::2])",
        "at({x})[{to}0].set({x}[{to}-1])",
        "at({x})[{to}[1, 0]].set({x}[{to}:2])",
        is_stable=True,
    ),
    *_steps(
        _NUMBERS,
        "at({x})[{to}1:].add({x}[{to}:-1])",
        "at({x})[{to}[0, 1, 0]].add({y}[{to}:3])",
        "at({x})[{to}[1, 1]].max({x}[{to}-2:])",
        "at({x})[{x} > {y}].set({k})",
    ),
]
_CASTS = _steps(DTYPES, "xp.astype({x}, xp.{d})")
_ARITHMETIC = [
    *_steps(_NUMBERS, "xp.abs({x})", "-{x}", "{x} * {k}", "xp.maximum({x}, {y})", is_stable=True),
    *_steps(
        _NUMBERS,
        *("{x} + {y}", "{x} - {y}", "{x} * {y}", "{x} + {k}", "{k} - {x}", "{x} * 0"),
        *("xp.sign({x})", "xp.square({x})", "xp.minimum({x}, {k})", "xp.clip({x}, 1, 5)"),
        *("xp.floor_divide({x}, {k})", "xp.remainder({x}, {k} + 2)", "xp.diff({x}, axis={a})"),
        *("{x} > {y}", "{x} == {y}", "{y} != {x}", "{x} <= {k}"),
        "xp.where({x} > {k}, {x}, {y})",
    ),
    *_steps(_FLOATS, "xp.floor({x})", "xp.ceil({x})", "xp.round({x})", "xp.trunc({x})", "{x} / 4"),
    *_steps((*_INTEGERS, "bool"), "~{x}", "{x} & {y}", "{x} | {y}", "{x} ^ {y}"),
    *_steps(_INTEGERS, "{x} << {k}", "{x} >> {k}", "{x} & 21"),
]
# Indices and sums of integers are cast, since their dtype differs between backends.
_REDUCTIONS = [
    *_steps(_NUMBERS, "xp.max({x}, axis={a})", "xp.min({x}, axis={a})", is_stable=True),
    *_steps(_NUMBERS, "xp.max({x})", "xp.min({x})", "xp.sort({x}, axis={a})", is_stable=True),
    *_steps(
        _NUMBERS,
        *("xp.astype(xp.argmax({x}), xp.int32)", "xp.astype(xp.argmin({x}), xp.int32)"),
        "xp.astype(xp.argmax({x}, axis={a}), xp.int32)",
        "xp.astype(xp.argmin({x}, axis={a}), xp.int32)",
        "xp.astype(xp.argsort({x}, axis={a}, stable=True), xp.int32)",
        "{x} - xp.max({x}, axis={a}, keepdims=True)",
    ),
    *_steps(
        _INTEGERS,
        "xp.astype(xp.sum({x}, axis={a}), xp.int32)",
        "xp.astype(xp.cumulative_sum({x}, axis={a}), xp.int32)",
    ),
    *_steps(
        _FLOATS,
        *("xp.sum({x}, axis={a})", "xp.sum({x})", "xp.cumulative_sum({x}, axis={a})"),
        *("{x} @ xp.matrix_transpose(xp.sign({y}))", "xp.vecdot({x}, xp.sign({y}))"),
    ),
    *_steps(
        DTYPES,
        *("xp.any({x}, axis={a})", "xp.all({x}, axis={a})"),
        "xp.astype(xp.count_nonzero({x}, axis={a}), xp.int32)",
    ),
]
_ROUNDED = _steps(
    _FLOATS,
    *("xp.exp({x} / 16)", "xp.expm1({x} / 2**20)", "xp.log1p(xp.abs({x}) / 2**20)"),
    *("xp.tanh({x})", "xp.sqrt(xp.abs({x}))", "xp.asinh({x} / 2**20)", "{x} / 3"),
    *("special.erf({x} / 2**20)", "special.expit({x})", "special.softmax({x}, axis={a})"),
    *("xp.mean({x}, axis={a})", "xp.var({x}, axis={a})", "xp.linalg.vector_norm({x}, axis={a})"),
    rounds=True,
)
_FLOW = _steps(
    _NUMBERS,
    "ctp.cond(xp.max({x}) > xp.max({y}), lambda a, b: a, lambda a, b: xp.flip(b), {x}, {y})",
    "ctp.while_loop(lambda s: xp.any(s > 2), lambda s: s // 2, {x}, max_steps={k})",
    "ctp.scan(lambda s, v: (xp.maximum(s, v), s), {x}[0, ...], {x}[:{k}], reverse=True)[1]",
    "ctp.associative_scan(xp.minimum, {x}, axis={a}, reverse=True)",
    "ctp.extra.cumulative_max({x}, axis={a})",
)

#: A step is picked from one of these, so that each kind is common however few it has.
KINDS = (*[_LAYOUTS, _ARITHMETIC] * 2, _UPDATES, _CASTS, _REDUCTIONS, _ROUNDED, _FLOW)
