"""`custom_derivative`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ctp._base import trees
from ctp._base.errors import ArgumentError, RefusedError
from ctp._portable.derivatives.attaching import call_with_rule
from ctp._portable.dispatch import toolkit_for
from ctp._transforms.constants import is_constant
from ctp._transforms.operands import Operands
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.transformed import Transformed


class WithRule(Transformed):
    def __init__(self, function: Callable[..., Any], again: partial[Any]) -> None:
        super().__init__(function, again)
        self._rules = again.keywords["jvp"], again.keywords["vjp"]
        if self._rules == (None, None):
            raise ArgumentError("custom_derivative needs a rule: pass jvp=, vjp= or both.")
        for rule in self._rules:
            if not (rule is None or callable(rule)):
                raise RefusedError(f"A rule is a function, not {rule!r:.60}.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        kit = toolkit_for(trees.flatten(args)[0])
        if kit.adapter.transforms.tracer is None:
            return self._function(*args, **kwargs)
        call = Operands(args, kit.adapter, is_constant)

        def function(*args: Any) -> Any:
            result = Operands(self._function(*args, **kwargs), kit.adapter, is_constant)
            refuse_hidden_arrays(result.leaves, "A result with a custom derivative", call.leaves)
            return result.with_arrays(result.arrays)

        jvp, vjp = (rule and partial(rule, **kwargs) for rule in self._rules)
        args = call.with_arrays(call.arrays)
        return call_with_rule(kit, function, args, jvp=jvp, vjp=vjp, is_users=True)
