"""The names that a piece of Python code uses, from its bytecode."""

import dis
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from ctp._seam.protection import AUGMENTS, STORES

_GLOBALS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELLS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_ASSIGNMENTS = ("STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL")


class Names(NamedTuple):
    """What some code, or the code that is nested in it, uses."""

    globals: set[str]
    cells: set[str]
    #: Its attributes, and the words in its strings, which `getattr` could be given.
    attributes: set[str]
    imports: set[str]
    #: The globals, cells and attributes that it assigns to.
    assigned: set[str]
    #: For each use of a name, as in `config["rate"]`, the name and the key; or `None` for no key.
    subscripts: set[tuple[str, str | None]]
    #: `AUGMENTS` and `STORES`, if it has such statements.
    statements: set[str]


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    names = Names(*(set() for _ in Names._fields))
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        operation, name = step.opname, step.argval
        if operation in (*_GLOBALS, *_CELLS, *_ATTRIBUTES):
            is_variable = operation not in _ATTRIBUTES
            variables = names.globals if operation in _GLOBALS else names.cells
            (variables if is_variable else names.attributes).add(name)
            names.subscripts.add((name, _key(steps[place + 1 : place + 3])))
        elif operation in _ASSIGNMENTS:
            names.assigned.add(name)
        elif operation == "IMPORT_NAME":
            names.imports.add(name)
        elif operation == "BINARY_OP" and step.argrepr.endswith("="):
            names.statements.add(AUGMENTS)
        elif operation in ("STORE_SUBSCR", "STORE_SLICE"):
            names.statements.add(STORES)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            for own, nested in zip(names, names_in(constant), strict=True):
                own.update(nested)  # type: ignore[attr-defined]
        for text in constant if isinstance(constant, tuple | frozenset) else [constant]:
            if isinstance(text, str) and text.replace(".", "").isidentifier():
                names.attributes.update(text.split("."))
                names.subscripts.update((word, None) for word in text.split("."))
    return names


def _key(following: list[dis.Instruction]) -> str | None:
    """Return the string by which the value that was just loaded is subscripted, if there is one."""
    if len(following) == 2 and following[0].opname == "LOAD_CONST":
        key, use = following[0].argval, following[1]
        if isinstance(key, str) and (use.opname == "BINARY_SUBSCR" or use.argrepr == "[]"):
            return key
    return None
