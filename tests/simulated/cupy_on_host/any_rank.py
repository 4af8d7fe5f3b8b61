"""Making one compiled kernel serve arrays of every rank and layout.

CuPy compiles an elementwise or reduction kernel anew for each, since they are in its parameters'
types. With the types of `include/any_rank.h` in their place, far fewer sources differ.
"""

import re
from typing import NamedTuple

_KERNEL = re.compile(r"__global__ void \w+\((.*CIndexer<.*)\) ?\{")
_ARRAY = re.compile(r"(?P<const>.*)CArray<(?P<of>.*), (?P<rank>\d+), \d, \d, 0> (?P<name>_raw_\w+)")
_INDEXER = re.compile(r"(?P<const>.*)CIndexer<(?P<rank>\d+), \d> (?P<name>\w+)")
#: The one use of an array that the new types allow, and the signs of any other.
_ELEMENT = re.compile(r"_raw_\w+\[_\w*ind\.get\(\)\]")
_OTHER_USE = re.compile(r"\.get\(\)|_raw_\w+[.\[]|ind\.ndim")


class Rewritten(NamedTuple):
    source: str
    #: The kernel's arguments, in C++, given the launch's `arguments` and `ranks`.
    arguments: str
    #: A character for each parameter: "0" plus its rank.
    ranks: str


def rewrite(source: str) -> Rewritten | None:
    """Rewrite a source with one kernel, if that only visits its arrays' elements in turn."""
    kernels = _KERNEL.findall(source)
    if len(kernels) != 1 or _OTHER_USE.search(_ELEMENT.sub("", source)):
        return None
    parameters, arguments, ranks = [], [], ""
    for i, parameter in enumerate(re.split(r", (?![^<]*>)", kernels[0])):
        if found := _ARRAY.fullmatch(parameter):
            parameters.append(found.expand(r"\g<const>AnyArray<\g<of> > \g<name>"))
        elif found := _INDEXER.fullmatch(parameter):
            parameters.append(found.expand(r"\g<const>AnyIndexer \g<name>"))
        else:
            parameters.append(parameter)
        if found:
            arguments.append(f"{{(long *)arguments[{i}], ranks[{i}] - '0'}}")
        else:
            arguments.append(f"*({parameter.rpartition(' ')[0]} *)arguments[{i}]")
        ranks += chr(ord("0") + (int(found["rank"]) if found else 0))
    return Rewritten(source.replace(kernels[0], ", ".join(parameters)), ", ".join(arguments), ranks)
