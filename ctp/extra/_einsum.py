"""`einsum`: as a chain of products of two arrays, each of which is one `matmul`."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from string import ascii_letters
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import XP, Array
from ctp._extensions import arguments
from ctp._extensions.dispatch import on_its_device, portable
from ctp._extensions.operands import cast, dtype_of, promoted, shape_of, widened


@on_its_device
def einsum(subscripts: str, /, *operands: Array) -> Array:
    """Multiply arrays and sum over axes, in Einstein's notation, as NumPy does.

    Operands are multiplied two at a time, always the pair with the smallest result first.

    Parameters
    ----------
    subscripts : str
        A letter for each axis, such as "ij,jk->ik". `...` stands for axes that broadcast. Without
        "->", the result has the letters that occur once, in alphabetical order.
    *operands : array
        Numbers, which promote as in `ctp.mul`.

    Returns
    -------
    array

    Examples
    --------
    >>> import ctp
    >>> x = ctp.tensor("numpy", [[1, 2], [3, 4]])
    >>> ctp.extra.einsum("ij,ij->i", x, x)
    array([ 5, 25])
    """
    if not isinstance(subscripts, str) or not operands:
        raise ArgumentError("einsum takes a string such as 'ij,jk->ik', and then the arrays.")
    arrays = promoted(*operands, within=_dtypes.NUMERIC)
    terms, output = _parse(subscripts, [shape_of(x) for x in arrays])
    return cast(_einsum(*map(widened, arrays), terms=terms, output=output), dtype_of(arrays[0]))


def _parse(subscripts: str, shapes: list[arguments.Shape]) -> tuple[tuple[str, ...], str]:
    """Return the labels of each operand and of the result, with letters in place of `...`."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    written = inputs.split(",")
    if any(set(term.replace("...", "", 1)) - set(ascii_letters) for term in (*written, output)):
        raise ArgumentError(f"{subscripts!r} may hold only letters, commas, '...' and one '->'.")
    if len(written) != len(shapes):
        raise ArgumentError(f"{subscripts!r} is for {len(written)} operands, not {len(shapes)}.")
    spare = "".join(letter for letter in ascii_letters if letter not in subscripts)
    terms, most = [], 0
    for term, shape in zip(written, shapes, strict=True):
        hidden = len(shape) - len(term.replace("...", ""))
        if hidden < 0 or hidden > (len(spare) if "..." in term else 0):
            raise ShapeError(f"The subscripts {term!r} do not fit shape {shape}.")
        terms.append(term.replace("...", spare[:hidden][::-1]))
        most = max(most, hidden)
    counts = Counter(inputs.replace("...", "").replace(",", ""))
    if not arrow:
        output = "..." + "".join(sorted(letter for letter, n in counts.items() if n == 1))
    letters = output.replace("...", "")
    if (
        len(set(letters)) < len(letters)
        or set(letters) - set(counts)
        or (most and letters == output)
    ):
        raise ArgumentError(
            f"The result in {subscripts!r} needs distinct letters of the operands, and any '...'."
        )
    _sizes(terms, shapes)
    return tuple(terms), output.replace("...", spare[:most][::-1])


def _sizes(terms: Iterable[str], shapes: Iterable[arguments.Shape]) -> dict[str, Any]:
    """Return the size of each label. Between operands, a size of 1 broadcasts."""
    sizes: dict[str, Any] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, n in zip(term, shape, strict=True):
            before = sizes.get(label, 1)
            diagonal = shape[term.index(label)]
            if (arguments.differ(before, n) and 1 not in (before, n)) or arguments.differ(
                diagonal, n
            ):
                other = diagonal if diagonal != n else before
                raise ShapeError(f"Axes of sizes {other} and {n} have one label in einsum.")
            sizes[label] = n if before == 1 else before
    return sizes


@portable("extra.einsum.chain")
def _einsum(xp: XP, *operands: Array, terms: tuple[str, ...], output: str) -> Array:
    sizes = _sizes(terms, map(shape_of, operands))
    pending = [_distinct(xp, x, term, sizes) for x, term in zip(operands, terms, strict=True)]

    def remaining(pair: tuple[int, ...]) -> str:
        """Return the labels of these operands that the result or another operand has."""
        needed = output + "".join(term for i, (_, term) in enumerate(pending) if i not in pair)
        own = dict.fromkeys("".join(pending[i][1] for i in pair))
        return "".join(label for label in own if label in needed)

    def cost(pair: tuple[int, ...]) -> float:
        # A size that is unknown is taken to be large.
        return math.prod(2**30 if sizes[a] is None else sizes[a] for a in remaining(pair))

    while len(pending) > 2:
        pair = min(itertools.combinations(range(len(pending)), 2), key=cost)
        (arrays, own), kept = zip(*[pending[i] for i in pair], strict=True), remaining(pair)
        pending = [entry for i, entry in enumerate(pending) if i not in pair]
        pending.append((_contract(*arrays, terms=own, output=kept), kept))
    arrays, own = zip(*pending, strict=True)
    return _contract(*arrays, terms=own, output=output)


def _distinct(xp: XP, x: Array, term: str, sizes: dict[str, Any]) -> tuple[Array, str]:
    """Take the diagonal for each repeated label, and drop the axes that broadcast."""
    for label, count in Counter(term).items():
        for _ in range(count - 1):
            rest = term.replace(label, "", 2)
            first = term.index(label)
            x = xp.moveaxis(x, (first, term.index(label, first + 1)), (-2, -1))
            x, term = xp.linalg.diagonal(x), rest + label
    ones = tuple(a for a, label in enumerate(term) if x.shape[a] == 1 and sizes[label] != 1)
    if not ones:
        return x, term
    return xp.squeeze(x, axis=ones), "".join(label for a, label in enumerate(term) if a not in ones)


@portable("extra.einsum")
def _contract(xp: XP, *operands: Array, terms: tuple[str, ...], output: str) -> Array:
    """Contract one or two arrays, in which no label repeats or broadcasts."""
    if len(operands) == 1:
        return _ordered(xp, *_summed(xp, operands[0], terms[0], output), output)
    x, left = _summed(xp, operands[0], terms[0], output + terms[1])
    y, right = _summed(xp, operands[1], terms[1], output + terms[0])
    sizes = dict(zip(left + right, (*x.shape, *y.shape), strict=True))
    batch = "".join(a for a in left if a in right and a in output)
    inner = "".join(a for a in left if a not in output)
    rows, columns = ("".join(a for a in own if a not in batch + inner) for own in (left, right))

    def grouped(z: Array, term: str, *groups: str) -> Array:
        shape = [sizes[a] for a in batch] + [math.prod(sizes[a] for a in g) for g in groups]
        return xp.reshape(_ordered(xp, z, term, batch + "".join(groups)), tuple(shape))

    if not inner:
        x, y = (
            _ordered(xp, z, term, "".join(a for a in output if a in term))[
                (*[slice(None) if a in term else None for a in output], ...)
            ]
            for z, term in ((x, left), (y, right))
        )
        return xp.multiply(x, y)
    if rows or columns:
        product = xp.matmul(grouped(x, left, rows, inner), grouped(y, right, inner, columns))
    else:
        x = xp.conj(x) if dtype_of(x) in _dtypes.COMPLEX else x  # `vecdot` undoes this.
        product = xp.vecdot(grouped(x, left, inner), grouped(y, right, inner))
    labels = batch + rows + columns
    return _ordered(xp, xp.reshape(product, tuple(sizes[a] for a in labels)), labels, output)


def _summed(xp: XP, x: Array, term: str, needed: str) -> tuple[Array, str]:
    axes = tuple(a for a, label in enumerate(term) if label not in needed)
    total = cast(xp.sum(x, axis=axes), dtype_of(x)) if axes else x
    return total, "".join(label for label in term if label in needed)


def _ordered(xp: XP, x: Array, term: str, order: str) -> Array:
    return x if term == order else xp.permute_dims(x, tuple(map(term.index, order)))
