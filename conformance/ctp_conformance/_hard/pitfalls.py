"""Calls on everyday input, on which a plausible method gives a plausible, wrong answer."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ctp_conformance._hard.variations import Call, Data

Calls = dict[str, Callable[[Data], Iterable[Call]]]
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def _times(d: Data) -> Any:
    """Return ascending timestamps, closer together than float32 can tell."""
    return d.cast(1_700_000_000 + np.cumsum(d.random.integers(1, 40, d.shape)))


def _rounded(d: Data) -> Any:
    return _times(d).astype("float32")


def _both_ways(result: str | None) -> Callable[[Data], list[Call]]:
    return lambda d: [
        Call((_times(d), _rounded(d)), {}, result),
        Call((_rounded(d), _times(d)), {}, result),
    ]


def _interp(d: Data) -> list[Call]:
    values = d.random.uniform(1, 2, d.shape).astype("float32")
    return [Call((_times(d), _times(d), values), {}, "float32", bound=1e-5)]


LARGE_INTEGERS: Calls = {
    **dict.fromkeys((*_COMPARISONS, "isin", "searchsorted"), _both_ways(None)),
    # The standard leaves the dtype of these open.
    "subtract": lambda d: [Call((_times(d), _rounded(d)), may_refuse=True, bound=1e-6)],
    "extra.nanvar": lambda d: [Call((_times(d),), may_refuse=True, bound=1e-5)],
    "extra.histogram": lambda d: [Call((_times(d),), {"bins": 7}, may_refuse=True, bound=1e-6)],
    "extra.interp": _interp,
}


def _one_dominant(d: Data) -> list[Call]:
    x = d.random.uniform(-30, -10, d.shape)
    x[:, 1] = 0
    return [Call((d.cast(x),), {"axis": -1}, bound=1e-5)]


DOMINANT_TERM: Calls = dict.fromkeys(
    ("special.logsumexp", "special.softmax", "special.log_softmax"), _one_dominant
)


def _ill_scaled(d: Data) -> list[Call]:
    scales, a = np.array([1e-6, 1, 1e5]), d.random.normal(size=d.shape)
    years = np.stack([np.ones(len(a)), 1990 + np.arange(len(a))], axis=1)
    systems = [(a * scales, a @ [1, 2, 3]), (years, years @ [-992, 0.5])]
    return [Call((d.cast(a), d.cast(b)), bound=2e-3) for a, b in systems]


ILL_SCALED: Calls = {"extra.lstsq": _ill_scaled}


def _lit_pixel(d: Data) -> list[Call]:
    image = np.zeros(d.shape)
    image[tuple(d.random.integers(d.shape))] = 1
    return [Call((d.cast(image), d.cast(np.ones((16, 16)))), {"mode": "same"}, bound=1e-5)]


def _constant(d: Data) -> list[Call]:
    return [Call((d.cast(np.full(d.shape, d.random.uniform())),), {"axis": 0}, bound=1e-5)]


EXACT_ZEROS: Calls = {
    "extra.convolve": _lit_pixel,
    **dict.fromkeys(("var", "std", "extra.nanvar", "extra.nanstd"), _constant),
}

#: The variation puts all but the first of several operands into data frames.
DATA_FRAMES: Calls = {
    "asarray": lambda d: [Call((d(),)), Call((d((5,)),))],
    "extra.convolve": lambda d: [Call((d((9,)), d((3,))))],
    "extra.interp": lambda d: [Call((d(), d.cast([-2, 0, 1]), d((3,))))],
    "extra.lstsq": lambda d: [
        Call((d.cast(d() + 9 * np.eye(d.shape[0], d.shape[1])), d(d.shape[:1])))
    ],
}
