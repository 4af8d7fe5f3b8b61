"""The names that a random program uses, by NumPy, SciPy and plain Python."""

from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from ctp_conformance._hard.extensions import ORACLES


class _At:
    """`ctp.extra.at`, by NumPy."""

    def __init__(self, x: Any, key: Any = None) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> "_At":
        return _At(self._x, key)

    def __getattr__(self, method: str) -> Any:
        return partial(ORACLES["extra.at"], self._x, self._key, method=method)


def _special(name: str, x: Any, **options: Any) -> Any:
    return getattr(import_module("scipy.special"), name)(x.astype(float), **options).astype(x.dtype)


def _while_loop(condition: Any, body: Any, state: Any, *, max_steps: int) -> Any:
    for _ in range(max_steps):
        state = body(state) if condition(state) else state
    return state


def _scan(step: Any, state: Any, xs: Any, *, reverse: bool) -> tuple[Any, Any]:
    ys, way = [], -1 if reverse else 1
    for x in xs[::way]:
        state, y = step(state, x)
        ys.append(y)
    return state, np.stack(ys[::way])


def _associative_scan(ufunc: np.ufunc, x: Any, *, axis: int, reverse: bool) -> Any:
    turn = partial(np.flip, axis=axis if reverse else ())
    return turn(ufunc.accumulate(turn(x), axis))


NAMES = {
    "xp": np,
    "at": _At,
    "special": SimpleNamespace(**{n: partial(_special, n) for n in ("erf", "expit", "softmax")}),
    "ctp": SimpleNamespace(
        cond=lambda predicate, yes, no, *operands: (yes if predicate else no)(*operands),
        while_loop=_while_loop,
        scan=_scan,
        associative_scan=_associative_scan,
        extra=SimpleNamespace(cumulative_max=np.maximum.accumulate),
    ),
}
