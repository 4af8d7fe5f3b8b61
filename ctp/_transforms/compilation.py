"""One compilation of a function, and the plain call that takes its place where there is none."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ctp._backends.lookup import borrower_of, lender_for
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import CannotCompile, Flat, NeedsValues
from ctp._transfer.moves import transfer
from ctp._transforms.calling import Words, calling
from ctp._transforms.carrying import Carried, as_if_compiled
from ctp._transforms.constants import is_constant
from ctp._transforms.operands import Operands, traced
from ctp._transforms.reads import Node, Reads
from ctp._transforms.results import refuse_hidden_arrays, unshared
from ctp._transforms.substituting import Substitution, replaceable
from ctp._transforms.watching import Watch

_RESULT = "The result of a function under ctp.jit"
_without_compiler: set[str] = set()


def call_plainly(
    function: Callable[..., Any],
    words: Words,
    args: Any,
    kwargs: Any,
    generators: Sequence[Carried] | None,
) -> Any:
    """Call a function that is not compiled here, under the rules that it would meet elsewhere.

    `generators` are those that it may draw from. With `None`, it may draw from any.
    """
    call = Operands((args, kwargs), None, is_constant)
    if any(map(callable, call.leaves)):
        words = Words(function, *filter(callable, call.leaves))

    def apply(arrays: Sequence[Array]) -> Any:
        args, kwargs = call.with_arrays(arrays)
        if generators is None:
            return function(*args, **kwargs)
        return as_if_compiled(function, generators, args, kwargs)

    with calling(call.adapter, words) as caller:
        leaves, structure = trees.flatten(caller.call(apply, call.arrays), is_constant)
    if call.adapter is not None:
        refuse_hidden_arrays(leaves, _RESULT, call.leaves)
    return trees.unflatten(structure, unshared(leaves))


class Compilation:
    """A function, compiled for one kind of arguments, and for what it reads by name."""

    def __init__(
        self,
        function: Callable[..., Any],
        adapter: Adapter,
        call: Operands,
        give_up: Callable[[str], None],
    ) -> None:
        """`give_up` is told the reason whenever the function runs uncompiled instead."""
        self._give_up = give_up
        call.drop_arrays()
        tracer = adapter.transforms.tracer
        assert tracer is not None
        self._function, self._adapter, self._tracer, self._call = function, adapter, tracer, call
        self._compiled: Flat | None = None
        self._words, self._is_lent = Words(function), borrower_of(adapter) is not adapter
        self._found: tuple[Reads, list[Node]] | None = None
        self.used = False

    def first(self, arrays: Sequence[Array]) -> Any:
        """Compile the function, and return its result."""
        try:
            try:
                return self._compile(arrays, self._can_be_input)
            except Exception as error:
                if not self._watch.has_inputs or isinstance(error, CannotCompile):
                    raise
            # It may need the value of an array that it reads by name. Those then are constants.
            return self._compile(arrays, lambda node: False)
        except NeedsValues as need:
            self._give_up(str(need))
        except CannotCompile as error:
            self._give_up(str(error))
            if (name := self._adapter.name) not in _without_compiler:
                _without_compiler.add(name)
                message = f"ctp.jit runs eagerly, as {name} cannot compile here: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
        self._compiled = None
        self._watch.keep_only_caches()
        return self.run(arrays, [])

    def _reads(self) -> Reads:
        classes = trees.classes_in(self._call.structure)
        return Reads((self._function, *self._call.leaves, *classes))

    def _can_be_input(self, node: Node) -> bool:
        owner, x = node.adapter, node.value
        if owner is None or isinstance(x, owner.library.scalar_types):
            return False
        if owner is self._adapter:
            return True
        return lender_for(owner) is self._adapter and x.dtype.name in _dtypes.BITS

    def _compile(self, arrays: Sequence[Array], is_input: Callable[[Node], bool]) -> Any:
        reads = self._reads()
        inputs = replaceable(reads, is_input)
        self._watch = Watch(reads, inputs, self._adapter)
        named = self._as_own([node.value for node in inputs])
        self._layouts = self._tracer.layouts(named)
        self._compiled = self._tracer.compile(self._flat, len(arrays))
        self._found = reads, inputs
        try:
            results = self._compiled(*arrays, *named)
        finally:
            self._found = None  # It would keep old arrays alive.
        self._watch.overlook_side_effects()
        return self._result.with_arrays(results)

    def _as_own(self, named: list[Array]) -> list[Array]:
        """Under an engine, move the arrays that the function reads by name to it."""
        if not self._is_lent:
            return named
        return [transfer(x, self._adapter, self._adapter.devices.default()) for x in named]

    def named_arrays(self) -> list[Array] | None:
        """Return the arrays that the function reads by name now; `None` if this is out of date."""
        named = self._watch.current()
        if named is None or self._compiled is None:
            return named and []
        if named and self._tracer.layouts(named := self._as_own(named)) != self._layouts:
            self._watch.changed = "an array of another shape or dtype"
            return None
        return named

    @property
    def changed(self) -> str:
        return self._watch.changed

    def run(self, arrays: Sequence[Array], named: Sequence[Array]) -> Any:
        self.used = True
        try:
            if self._compiled is not None:
                results = self._compiled(*arrays, *named)
                return self._result.with_arrays(results)
        except NeedsValues as need:
            self._give_up(str(need))
        args, kwargs = self._call.with_arrays(arrays)
        return call_plainly(self._function, self._words, args, kwargs, ())

    def _flat(self, *arrays: Array) -> list[Array]:
        """Call the function on its arguments' arrays, and then those that it reads by name."""
        count = len(self._call.places)
        if len(arrays) == count:
            return self._apply((self._function, *self._call.leaves), arrays)
        substitution = Substitution(*self._found or self._found_again(), arrays[count:])
        results = self._apply(substitution.roots, arrays[:count])
        substitution.write_back()
        return results

    def _found_again(self) -> tuple[Reads, list[Node]]:
        """A library may trace again by itself, as JAX does for another device."""
        reads, named = self._reads(), self._watch.current()
        nodes = {id(node.value): node for node in replaceable(reads, self._can_be_input)}
        inputs = [nodes.pop(id(x), None) for x in named or [None]]
        if None in inputs:
            raise NeedsValues("the arrays that it reads by name changed while it was traced")
        return reads, list(filter(None, inputs))

    def _apply(self, roots: Sequence[Any], arrays: Sequence[Array]) -> list[Array]:
        call, adapter = self._call, self._adapter
        function, constants = roots[0], roots[1 : len(call.leaves) + 1]

        def apply(arrays: Sequence[Array]) -> Any:
            args, kwargs = call.with_arrays(arrays, constants)
            return traced("jit", adapter, function, *args, **kwargs)

        with calling(adapter) as caller:
            result = Operands(caller.call(apply, arrays), adapter, is_constant)
        originals = dict(zip(map(id, constants), call.leaves, strict=True))
        result.leaves = [originals.get(id(leaf), leaf) for leaf in result.leaves]
        refuse_hidden_arrays(result.leaves, _RESULT, call.leaves)
        results = result.drop_arrays()
        self._result = result
        return results
