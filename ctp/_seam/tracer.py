"""A library's own compiler, autodiff, batching and loops."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ctp._base.types import Array, Device

#: All of a function's arrays, in and out. The core keeps the trees and the other values.
Flat = Callable[..., list[Array]]
#: Returns the floating arrays whose derivatives are wanted, and then any other arrays.
Paired = Callable[..., tuple[Sequence[Array], Sequence[Array]]]
Pullback = Callable[[Sequence[Array]], Sequence[Array]]


class Rule:
    """The derivatives of a call's floating results by its floating arguments.

    `forward(tangents, results, arrays, others)` returns a tangent for each result, and
    `backward(cotangents, results, arrays, others)` one cotangent for each of `arrays`. `others` are
    the arrays that have no derivative. A tangent or cotangent that is known to be 0 may be `None`.
    """

    def __init__(self, forward: Flat, backward: Flat, *, has_vjp: bool, is_users: bool) -> None:
        self.forward, self.backward = forward, backward
        #: Whether `backward` is more than the transpose of `forward`.
        self.has_vjp = has_vjp
        #: A user's rule need not be made of linear steps, nor take further leading axes.
        self.is_users = is_users


class CannotCompile(Exception):
    """The compiler is unusable on this machine, for the reason given."""


class NeedsValues(BaseException):
    """Asks the transformation that is tracing a function to run it again, without tracing.

    It is no `Exception`, so that a handler in the user's function does not swallow it. Its message
    completes "ctp.jit runs the function uncompiled: ".
    """

    def __init__(self, reason: str, *, is_for_gradient: bool = False) -> None:
        super().__init__(reason)
        self.is_for_gradient = is_for_gradient


class Tracer(Protocol):
    """What a library that traces Python functions provides. An adapter inherits the defaults."""

    #: Whether compiled code sees a later write to an array that it has as a constant.
    sees_writes: bool
    #: The library's loops, if it has dependable ones.
    loops: "Loops | None" = None

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        """Tell whether a transformation of the library's is under way, so `compile` must not be."""

    def settings(self) -> Hashable:
        """Return the library's settings that a trace depends on."""
        return None

    def layouts(self, arrays: Sequence[Array]) -> Hashable:
        """Return all about the arrays that a trace depends on."""

    def compile(self, function: Flat, arguments: int) -> Flat:
        """Compile for one set of layouts. The first call traces, and may raise `CannotCompile`.

        So many inputs are `arguments`. The function reads the rest by name, and may write to them.
        """

    def reads_a_value(self, error: Exception) -> bool:
        """Tell whether this is the library's error for asking a tracer for its value."""

    def value_and_grad(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        """Return the one floating result, its gradients, and the other results.

        The gradient for a complex array is that for its real part plus i times the other. Turning
        what depends on the arrays into a float is an error for which `reads_a_value` holds.
        """

    def jvp(
        self, function: Paired, arrays: Sequence[Array], tangents: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], Sequence[Array]]:
        """Return the floating results, their tangents, and the other results."""

    def vjp(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Pullback, Sequence[Array]]:
        """Return the floating results, their pullback, and the other results.

        Complex cotangents follow `value_and_grad`. The pullback may call `function` again.
        """

    def pull_back(
        self, function: Paired, arrays: Sequence[Array], cotangents: Sequence[Array]
    ) -> list[Array]:
        """Do what the pullback of `vjp` does, with one call of `function`."""
        return list(self.vjp(function, arrays)[1](cotangents))

    def may_differentiate(self, values: Sequence[Any]) -> bool:
        """Tell quickly whether autodiff may be following an array among the values."""

    def wants_rules(self, values: Sequence[Any]) -> bool:
        """Like `may_differentiate`, but not in a compiler that a rule of ctp's would stop."""

    def as_one_step(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a function, so that a compiler of bytecode calls it and does not read it."""
        return function

    def attach(
        self, rule: Rule, results: Sequence[Array], arrays: Sequence[Array], others: Sequence[Array]
    ) -> Sequence[Array]:
        """Return the results, which are constants, with the rule's derivatives by `arrays`."""

    def stop_gradient(self, x: Array) -> Array: ...

    def note_move(self, x: Array) -> None:
        """Under `value_and_grad`, see to an error if moving `x` away drops a gradient.

        A library whose tracers cannot be moved at all has nothing to do.
        """
        return

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        """Map over the first axis of each array, or return `None` to leave it to a loop."""


class Engine(Tracer, Protocol):
    """A tracer that NumPy and CuPy can borrow."""

    def lending(self, device: Device) -> AbstractContextManager[object]:
        """Return a context, for this thread, in which to compute for NumPy or CuPy on `device`."""

    def array_classes(self) -> Sequence[type]:
        """Return the classes that have the operators of arrays and tracers."""

    def checked_index(self, index: Array, length: int) -> Array:
        """Return `index`, and see to an `IndexError` if it is out of range."""


class Loops(Protocol):
    """Branches and loops that are traced once. A loop returns `None` to leave it to Python."""

    def while_loop(
        self,
        condition: Callable[..., Array],
        body: Flat,
        state: Sequence[Array],
        max_steps: int | None,
    ) -> Sequence[Array] | None:
        """Reverse mode cannot follow this loop. If it must, it raises `NeedsValues`."""

    def cond(
        self, predicate: Array, if_true: Flat, if_false: Flat, arrays: Sequence[Array]
    ) -> Sequence[Array]: ...

    def associative_scan(self, combine: Flat, arrays: Sequence[Array]) -> Sequence[Array]:
        """Scan along the first axis. `combine` takes two lists of arrays."""

    def scan(
        self,
        step: Callable[[Any, Any], Any],
        state: Sequence[Array],
        xs: Sequence[Array],
        length: int,
        reverse: bool,
    ) -> tuple[Sequence[Array], Sequence[Array]] | None: ...
