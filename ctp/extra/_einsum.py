"""`einsum`: as a chain of products of two arrays, each of which is one `matmul`."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_letters
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import XP, Array
from ctp._portable import arguments
from ctp._portable.arguments import Shape
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit

#: The labels of each operand's axes.
Terms = tuple[str, ...]


@public
def einsum(kit: Toolkit, subscripts: str, /, *operands: Array) -> Array:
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
    arrays = kit.promoted(*operands, within=_dtypes.NUMERIC)
    terms, output = _parse(subscripts, tuple(map(kit.shape, arrays)))
    return kit.in_single_at_least(_einsum, *arrays, terms=terms, output=output)


@lru_cache(maxsize=256)
def _parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[Terms, str]:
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


def _sizes(terms: Iterable[str], shapes: Iterable[Shape]) -> dict[str, Any]:
    """Return the size of each label. Between operands, a size of 1 broadcasts."""
    sizes: dict[str, Any] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, n in zip(term, shape, strict=True):
            before = sizes.get(label, 1)
            diagonal = shape[term.index(label)]
            clashes = arguments.differ(before, n) and 1 not in (before, n)
            if clashes or arguments.differ(diagonal, n):
                other = diagonal if diagonal != n else before
                raise ShapeError(f"Axes of sizes {other} and {n} have one label in einsum.")
            sizes[label] = n if before == 1 else before
    return sizes


@portable("extra.einsum.chain")
def _einsum(kit: Toolkit, *operands: Array, terms: Terms, output: str) -> Array:
    diagonals, products = _plan(terms, tuple(map(kit.shape, operands)), output)
    pending = [_distinct(kit.xp, x, *axes) for x, axes in zip(operands, diagonals, strict=True)]
    for places, own, kept in products:
        arrays = [pending.pop(place) for place in reversed(places)][::-1]
        pending.append(_contract(kit, *arrays, terms=own, output=kept))
    return pending[0]


@lru_cache(maxsize=256)
def _plan(terms: Terms, shapes: tuple[Shape, ...], output: str) -> tuple[list[Any], list[Any]]:
    """Return each operand's arguments for `_distinct`; and the products, each with its labels."""
    sizes, diagonals, pending = _sizes(terms, shapes), [], []
    for term, shape in zip(terms, shapes, strict=True):
        is_one = {label: n == 1 and sizes[label] != 1 for label, n in zip(term, shape, strict=True)}
        pairs = []
        while label := next((a for a in term if term.count(a) > 1), ""):
            pairs.append((term.index(label), term.index(label, term.index(label) + 1)))
            term = term.replace(label, "", 2) + label
        diagonals.append((pairs, tuple(a for a, label in enumerate(term) if is_one[label])))
        pending.append("".join(label for label in term if not is_one[label]))

    def remaining(pair: tuple[int, ...]) -> str:
        """Return the labels of these operands that the result or another operand has."""
        needed = output + "".join(term for i, term in enumerate(pending) if i not in pair)
        return "".join(a for a in dict.fromkeys("".join(pending[i] for i in pair)) if a in needed)

    def cost(pair: tuple[int, ...]) -> float:
        # A size that is unknown is taken to be large.
        return math.prod(2**30 if sizes[a] is None else sizes[a] for a in remaining(pair))

    products = []
    while len(pending) > 2:
        pair = min(itertools.combinations(range(len(pending)), 2), key=cost)
        products.append((pair, tuple(pending[i] for i in pair), kept := remaining(pair)))
        pending = [term for i, term in enumerate(pending) if i not in pair] + [kept]
    return diagonals, [*products, (range(len(pending)), tuple(pending), output)]


def _distinct(xp: XP, x: Array, pairs: list[tuple[int, int]], ones: tuple[int, ...]) -> Array:
    """Take the diagonal for each pair of axes with one label, and drop the axes that broadcast."""
    for pair in pairs:
        x = xp.linalg.diagonal(xp.moveaxis(x, pair, (-2, -1)))
    return xp.squeeze(x, axis=ones) if ones else x


@portable("extra.einsum")
def _contract(kit: Toolkit, *operands: Array, terms: Terms, output: str) -> Array:
    """Contract one or two arrays, in which no label repeats or broadcasts."""
    xp = kit.xp
    if len(operands) == 1:
        return _arranged(kit, operands[0], terms[0], output)
    (x, y), (batch, rows, inner, columns) = operands, _roles(*terms, output)
    x = _arranged(kit, x, terms[0], batch + rows + inner)
    y = _arranged(kit, y, terms[1], batch + inner + columns)
    first, middle = len(batch), len(batch + rows)
    outer, tall, wide = tuple(x.shape[:first]), x.shape[first:middle], y.shape[first + len(inner) :]
    m, k, n = math.prod(tall), math.prod(x.shape[middle:]), math.prod(wide)
    if not inner:
        product = xp.multiply(_shaped(xp, x, (*outer, m, 1)), _shaped(xp, y, (*outer, 1, n)))
    elif rows or columns:
        product = xp.matmul(_shaped(xp, x, (*outer, m, k)), _shaped(xp, y, (*outer, k, n)))
    else:
        x = xp.conj(x) if kit.dtype(x) in _dtypes.COMPLEX else x  # `vecdot` undoes this.
        product = xp.vecdot(_shaped(xp, x, (*outer, k)), _shaped(xp, y, (*outer, k)))
    product = _shaped(xp, product, (*outer, *tall, *wide))
    return _arranged(kit, product, batch + rows + columns, output)


@lru_cache(maxsize=256)
def _roles(left: str, right: str, output: str) -> tuple[str, str, str, str]:
    """Return the labels of a matrix product's batch, rows, inner axis and columns."""
    batch = "".join(a for a in output if a in left and a in right)
    inner = "".join(a for a in left if a in right and a not in output)
    rows, columns = ("".join(a for a in output if a in t and a not in batch) for t in (left, right))
    return batch, rows, inner, columns


def _arranged(kit: Toolkit, x: Array, term: str, wanted: str) -> Array:
    """Sum over the axes that are not wanted, and put the others in order."""
    if len(term) > len(wanted):
        axes = tuple(a for a, label in enumerate(term) if label not in wanted)
        x = kit.cast(kit.xp.sum(x, axis=axes), kit.dtype(x))
        term = "".join(label for label in term if label in wanted)
    return x if term == wanted else kit.xp.permute_dims(x, tuple(map(term.index, wanted)))


def _shaped(xp: XP, x: Array, shape: Shape) -> Array:
    return x if x.shape == shape else xp.reshape(x, shape)
