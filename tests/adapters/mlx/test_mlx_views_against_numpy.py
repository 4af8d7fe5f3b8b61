"""Random programs of views, copies and writes, run side by side on NumPy and on patched MLX.

Every array that a program holds must end up equal on both sides. So a write reaches the same
arrays, and no others: where NumPy copies, MLX does not alias.
"""

import copy
import math
import operator
import random

import numpy as np
import pytest
from helpers import assert_same, skip_unless_patchable

import ctp

mx = pytest.importorskip("mlx.core")

STEPS = 60
MOST_ARRAYS = 9
#: Dtypes as which any bits can be read, and copied, without change.
INTEGERS = ("uint8", "int16", "int32", "int64")


def basic_key(rng, shape):
    def entry(n):
        if n and rng.random() < 0.25:
            return rng.randrange(-n, n)
        start = rng.choice([None, None, 0, 1, -2, n + 2])
        stop = rng.choice([None, None, None, -1, n // 2 + 1])
        step = rng.choice([None, None, 2, 3, -1, -2])
        return slice(stop, start, step) if step and step < 0 else slice(start, stop, step)

    key = [entry(n) for n in shape]
    first, last = sorted(rng.choices(range(len(key) + 1), k=2))
    key = rng.choice([key, key[:last], [*key[:first], ..., *key[last:]]])
    if rng.random() < 0.2:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def advanced_key(rng, shape):
    if not shape or not shape[0] or rng.random() < 0.5:
        shape = shape[: rng.randint(1, 3)]
        return np.array([rng.random() < 0.5 for _ in range(math.prod(shape))], bool).reshape(shape)
    return np.array(rng.sample(range(shape[0]), rng.randint(1, shape[0])))


def shape_of_size(rng, size):
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [1]))
        size //= shape[-1]
    return (*shape, size)


def views(rng, a):
    """Return ways to make what may be a view of an array like `a`."""
    key, shape = basic_key(rng, a.shape), shape_of_size(rng, a.size)
    order = tuple(rng.sample(range(a.ndim), a.ndim))
    ones = tuple(axis for axis, n in enumerate(a.shape) if n == 1)
    dtype = rng.choice(INTEGERS)
    ways = [
        *[lambda xp, x: x[key]] * 8,
        lambda xp, x: x.reshape(shape),
        lambda xp, x: x.reshape(*shape),
        lambda xp, x: xp.reshape(x, shape),
        lambda xp, x: xp.reshape(x, shape, copy=False),
        lambda xp, x: x.T,
        lambda xp, x: x.transpose(order),
        lambda xp, x: xp.permute_dims(x, order),
        lambda xp, x: xp.transpose(x),
        lambda xp, x: x.squeeze(),
        lambda xp, x: xp.squeeze(x, axis=ones),
        lambda xp, x: xp.expand_dims(x, axis=-1),
        lambda xp, x: xp.atleast_2d(x),
        lambda xp, x: xp.broadcast_to(x, (2, *x.shape)),
        lambda xp, x: xp.asarray(x),
        lambda xp, x: xp.astype(x, x.dtype, copy=False),
        lambda xp, x: x.real,
        lambda xp, x: xp.real(x),
    ]
    if a.dtype.kind == "c":
        ways += [lambda xp, x: x.imag, lambda xp, x: xp.imag(x)] * 2
    if a.size and a.ndim:
        i, j, row = rng.choice(order), rng.choice(order) - a.ndim, rng.randrange(len(a))
        ways += [
            lambda xp, x: list(x)[row],
            lambda xp, x: xp.unstack(x, axis=j)[-1],
            lambda xp, x: xp.split(x, [1], axis=i)[1],
            lambda xp, x: xp.flip(x),
            lambda xp, x: xp.flip(x, axis=j),
            lambda xp, x: xp.moveaxis(x, i, j),
            lambda xp, x: xp.swapaxes(x, i, j),
            lambda xp, x: x.swapaxes(i, j),
        ]
        size = np.dtype(dtype).itemsize
        contiguous = a.strides[-1] == a.itemsize and a.shape[-1] * a.itemsize % size == 0
        if a.dtype.kind in "iu" and (size == a.itemsize or contiguous):
            ways += [lambda xp, x: x.view(getattr(xp, dtype))] * 2
    if a.ndim > 1:
        offset = rng.randint(-1, 1)
        ways += [
            lambda xp, x: x.mT,
            lambda xp, x: xp.matrix_transpose(x),
            lambda xp, x: xp.linalg.matrix_transpose(x),
            lambda xp, x: xp.linalg.diagonal(x, offset=offset),
            lambda xp, x: x.diagonal(offset, *order[:2]),
        ]
    return ways


def copies(rng, a):
    key, shape = advanced_key(rng, a.shape), shape_of_size(rng, a.size)
    return [
        lambda xp, x: x[xp.asarray(key)],
        lambda xp, x: x + 0,
        lambda xp, x: +x,
        lambda xp, x: x.copy(),
        lambda xp, x: x.flatten(),
        lambda xp, x: x.astype(x.dtype),
        lambda xp, x: copy.copy(x),
        lambda xp, x: xp.asarray(x, copy=True),
        lambda xp, x: xp.astype(x, x.dtype),
        lambda xp, x: xp.reshape(x, shape, copy=True),
    ]


def writes(rng, a):
    key = basic_key(rng, a.shape) if rng.random() < 0.7 else advanced_key(rng, a.shape)
    number = rng.randint(1, 9)
    values = (np.arange(np.size(a[key])) % 50 + number).reshape(np.shape(a[key])).astype(a.dtype)
    operators = [operator.iadd, operator.isub]
    if a.dtype.kind in "iu":
        operators += [operator.imul, operator.ifloordiv, operator.imod]
        operators += [operator.iand, operator.ior, operator.ixor]
    update = rng.choice(operators)

    def through_numpy(xp, x):
        np.asarray(x)[key] = values

    def from_itself(xp, x):
        x[...] = xp.flip(x)

    return [
        lambda xp, x: operator.setitem(x, key, number),
        lambda xp, x: operator.setitem(x, key, xp.asarray(values)),
        lambda xp, x: operator.setitem(x, key, update(x[key], number)),
        lambda xp, x: update(x, number),
        through_numpy,
        from_itself,
    ]


def on_both(step, xp, a, x):
    """Return both results, or None if both libraries refuse the step."""
    try:
        with np.errstate(over="ignore"):
            expected = step(np, a)
    except ValueError:
        with pytest.raises(ValueError):
            step(xp, x)
        return None
    return expected, step(xp, x)


def run_program(seed):
    rng, xp = random.Random(seed), ctp.namespace("mlx:cpu")
    shape = rng.choice([(24,), (4, 6), (5, 7), (6, 6), (2, 3, 4), (3, 4, 5)])
    dtype = rng.choice(["int32", "int64", "float32", "float64", "complex64"])
    values = np.arange(math.prod(shape)).reshape(shape) * (1 + 2j if dtype == "complex64" else 1)
    pairs = [(values.astype(dtype), xp.asarray(values.astype(dtype)))]
    for _ in range(STEPS):
        a, x = rng.choice(pairs)
        (kind,) = rng.choices([views, copies, writes], [10, 1, 8])
        pair = on_both(rng.choice(kind(rng, a)), xp, a, x)
        if pair and kind is not writes:
            a, x = pair
            # NumPy's scalars cannot be written to, and its copies may keep any order in memory.
            if kind is copies or isinstance(a, np.generic):
                a = np.array(a, order="C")
            assert x.shape == a.shape
            if 0 < a.size < 500:
                pairs.append((a, x))
        if len(pairs) > MOST_ARRAYS:
            del pairs[rng.randrange(len(pairs))]
        # Not after every step, so that some arrays are still lazy at the next write.
        for a, x in pairs if rng.random() < 0.25 else ():
            assert_same(x, a)
    for a, x in pairs:
        assert_same(x, a)


@pytest.mark.parametrize("first", range(0, 200, 40))
def test_views_and_copies_are_numpys(first):
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"), mx.stream(mx.cpu):
        for seed in range(first, first + 40):
            run_program(seed)
