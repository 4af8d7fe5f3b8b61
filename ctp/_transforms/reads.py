"""What a function can read by name, found without running it.

The search starts at the function. From a function it goes to the cells and globals that its code
names. From an object, a class or a module it goes to each attribute that any of the code so far
names, and from a container to its items. It does not enter the functions and modules of Python, of
the array libraries and of ctp. It may find more than a call reads, which costs only time.

The globals of other installed packages lead to most of the process. Among those it enters the
package's own functions and modules, and containers, but no other object.
"""

import math
import operator
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from types import (
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any, NamedTuple

from ctp._backends.lookup import find_adapter
from ctp._backends.registry import LIBRARY_OF_PACKAGE
from ctp._base.errors import RefusedError
from ctp._seam.adapter import Adapter
from ctp._transforms.bytecode import Names, names_in
from ctp._transforms.transformed import Transformed

PLAIN = frozenset({NoneType, bool, int, float, complex, str, bytes, range})
_OWN = ("ctp", "ctp_adapters")
_LIBRARIES = frozenset(
    {*sys.stdlib_module_names, *LIBRARY_OF_PACKAGE, *_OWN, "array_api_compat", "nanobind"}
)
#: Code that uses one of these can read an attribute without naming it.
_REFLECTION = frozenset({"getattr", "vars", "__dict__", "asdict", "astuple"})
#: Python calls an object's other special methods without their being named. These compute nothing.
_HOUSEKEEPING = frozenset(
    f"__{name}__"
    for name in (
        *("copy", "deepcopy", "del", "delattr", "dir", "eq", "getstate", "hash", "init_subclass"),
        *("new", "reduce", "reduce_ex", "replace", "repr", "setattr", "setstate", "str"),
    )
)
#: A container with more items than this, all of them plain, is compared in one go.
_FEW = 16
#: For what wraps functions: the attributes that hold them, which are as good as immutable.
_WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    partial: ("func", "args", "keywords"),
    property: ("fget",),
    cached_property: ("func",),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    Transformed: ("_function", "_rules"),
}


class Link(NamedTuple):
    """One step of the way to a value: `get(owner, key)` gives it."""

    get: Callable[[Any, Any], Any]
    key: Any
    #: Whether the owner always gives the same value.
    is_fixed: bool = False


class Node:
    """A value that was found, and the values that were found through it."""

    def __init__(self, value: Any, name: str, package: str | None = None) -> None:
        self.value, self.name = value, name
        #: The installed package through whose globals it was found, if that is how.
        self.package = package
        self.links: dict[Link, Node] = {}
        #: For an array, its library.
        self.adapter: Adapter | None = None
        #: Questions about the value whose answers matter, such as its length.
        self.questions: list[Link] = []
        #: Whether it is data of which all is read, such as a set or a data frame.
        self.is_data = False


def globals_of(function: FunctionType, _: None) -> Any:
    return function.__globals__


def cell_of(function: FunctionType, place: int) -> Any:
    return (function.__closure__ or ())[place]


def _keys(container: Any, _: None) -> Any:
    return tuple(container)


def _length(container: Any, _: None) -> int:
    return len(container)


def _lacks(namespace: Any, names: frozenset[str]) -> Any:
    return namespace.keys().isdisjoint(names)


def _module(_: Any, name: str) -> Any:
    return sys.modules[name]


def _base(cls: type, place: int) -> type:
    return cls.__mro__[place]


def _key(mapping: Any, place: int) -> Any:
    return list(mapping)[place]


def _class(instance: Any, _: None) -> type:
    return type(instance)


def package_of(value: Any) -> str:
    """Name the package of a function, a class or a module, or else that of the value's class."""
    if type(value) is FunctionType:
        name = value.__globals__.get("__name__")  # `functools.wraps` changes `__module__`.
    elif issubclass(type(value), ModuleType):
        name = vars(value).get("__name__")
    else:
        name = (value if issubclass(type(value), type) else type(value)).__module__
    return str(name).partition(".")[0]


def is_library(value: Any) -> bool:
    return package_of(value) in _LIBRARIES


def adapter_if_array(value: Any) -> Adapter | None:
    """Like `find_adapter`, for any object: it loads no library in vain, and refuses nothing."""
    try:
        return find_adapter(value) if hasattr(type(value), "shape") else None
    except RefusedError:
        return None


class Reads:
    """The graph of all that some functions, and other values, can read by name.

    The search stops early, and is then not complete, once it has found `limit` values.
    """

    def __init__(self, roots: tuple[Any, ...], limit: float = math.inf) -> None:
        #: What all the code that was found uses.
        self.names = Names(*(set() for _ in Names._fields))
        self._limit, self._reflects = limit, False
        #: The package of the first function, which counts as the user's even if it is installed.
        self._home: str | None = None
        # New code names new attributes, of objects that were already searched.
        size = None
        while size != (size := (len(self.names.subscripts), self._reflects)):
            self._search(roots)
            if not self.is_complete:
                break

    @property
    def is_complete(self) -> bool:
        return len(self.nodes) < self._limit

    @property
    def words(self) -> set[str]:
        """The attributes that the code uses, and its kinds of statement."""
        return self.names.attributes | self.names.globals | self.names.statements

    def _search(self, roots: tuple[Any, ...]) -> None:
        #: The first node holds the roots, and each other one comes after one that links to it.
        self.nodes = [Node(roots, "")]
        self._by_identity: dict[int, Node] = {}
        self._keys: dict[str, set[str | None]] = defaultdict(set)
        for name, key in self.names.subscripts:
            self._keys[name].add(key)
        # What the user's code reaches comes first, so that it is searched in full.
        self._pending: list[deque[tuple[Node, str]]] = [deque([(self.nodes[0], "")]), deque()]
        while self.is_complete and (queue := self._pending[0] or self._pending[1]):
            self._expand(*queue.popleft())

    def _is_foreign(self, value: Any) -> bool:
        """Tell whether a function or class is from an installed package that is not the user's."""
        package = package_of(value)
        path = getattr(sys.modules.get(package), "__file__", None) or ""
        return package != self._home and ("site-packages" in path or "dist-packages" in path)

    def _link(self, owner: Node, link: Link, name: str, *, expand: bool = True) -> Node | None:
        """Add the value that `link` leads to. Without `expand`, it gets a node of its own."""
        if link in owner.links:
            return None
        try:
            value = link.get(owner.value, link.key)
        except (AttributeError, LookupError, ValueError):
            return None  # An empty cell or slot, or a built-in name.
        is_shared = expand and type(value) not in PLAIN
        node = self._by_identity.get(id(value)) if is_shared else None
        if is_new := node is None:
            self.nodes.append(node := Node(value, name, owner.package))
        owner.links[link] = node
        if is_shared:
            self._by_identity[id(value)] = node
            # Under another name, other items of a dict may be read.
            if is_new or (type(value) is dict and not (node.questions or node.is_data)):
                self._pending[node.package is not None].append((node, name))
        return node

    def _expand(self, node: Node, name: str) -> None:
        value, cls = node.value, type(node.value)
        if node.package and not _belongs(value, node.package):
            node.adapter = adapter_if_array(value)
        elif (wrapper := next((c for c in cls.__mro__ if c in _WRAPPERS), None)) is not None:
            for attribute in _WRAPPERS[wrapper]:
                self._link(node, Link(getattr, attribute, is_fixed=True), name)
        elif cls is FunctionType:
            self._function(node)
        elif cls is CellType:
            self._link(node, Link(getattr, "cell_contents"), name)
        elif issubclass(cls, type):
            self._class(node)
        elif issubclass(cls, ModuleType):
            if not is_library(value):
                self._namespace(node, self.names.attributes)
        elif (adapter := adapter_if_array(value)) is not None:
            node.adapter = adapter
        elif issubclass(cls, set | bytearray) or hasattr(cls, "to_numpy"):
            node.is_data = True
        elif package_of(value) not in _OWN:
            if issubclass(cls, dict | MappingProxyType | list | tuple | deque):
                self._items(node, name)
            self._instance(node)

    def _function(self, node: Node) -> None:
        function, names = node.value, names_in(node.value.__code__)
        if package_of(function) in _OWN:
            return
        for place, name in enumerate(function.__code__.co_freevars):
            if name in names.cells:
                self._link(node, Link(cell_of, place, is_fixed=True), name)
        if is_library(function):  # Its cells may hold a function of the user's that it wraps.
            self._link(node, Link(getattr, "__wrapped__", is_fixed=True), node.name)
            return
        self._note(names)
        self._home = self._home or package_of(function)
        if not (is_foreign := self._is_foreign(function)):
            self._reflects |= not _REFLECTION.isdisjoint(names.globals | names.attributes)
        if namespace := self._link(node, Link(globals_of, None, is_fixed=True), "", expand=False):
            namespace.package = package_of(function) if is_foreign else None
            for name in sorted(names.globals):
                self._link(namespace, Link(operator.getitem, name), name)
            for name in sorted(names.imports):
                relative = f"{namespace.value.get('__package__')}.{name}".rstrip(".")
                for module in (name, name.partition(".")[0], relative):
                    self._link(namespace, Link(_module, module, is_fixed=True), name)
        for attribute in ("__defaults__", "__kwdefaults__"):
            if getattr(function, attribute):
                self._link(node, Link(getattr, attribute, is_fixed=True), node.name)
        if vars(function):
            self._namespace(node, self.names.attributes)

    def _note(self, names: Names) -> None:
        for own, new in zip(self.names, names, strict=True):
            own.update(new)  # type: ignore[attr-defined]

    def _class(self, node: Node) -> None:
        if is_library(node.value):
            return
        for place, base in enumerate(node.value.__mro__[1:], 1):
            if not is_library(base):
                self._link(node, Link(_base, place, is_fixed=True), base.__name__)
        self._namespace(node, set(self._members(node.value)))

    def _members(self, cls: type) -> Iterator[str]:
        """Yield the members that are named, and the methods that Python calls by itself."""
        for name, member in vars(cls).items():
            if name.startswith("__"):
                if name not in _HOUSEKEEPING and type(member) is FunctionType:
                    yield name
            elif name in self.names.attributes:
                yield name

    def _instance(self, node: Node) -> None:
        value, cls = node.value, type(node.value)
        is_users = not is_library(cls)
        if is_users:
            self._link(node, Link(_class, None, is_fixed=True), cls.__name__)
        # A layer of a network, or a `UserDict`, reads its attributes in its library's methods.
        if callable(value) or hasattr(cls, "__getitem__"):
            for base in filter(is_library, cls.__mro__):
                for name in set(self._members(base)) - {"__init__"}:
                    method = getattr(vars(base)[name], "fget", vars(base)[name])
                    if type(method) is FunctionType:
                        self._note(names_in(method.__code__))
        has_dict = type(getattr(value, "__dict__", None)) is dict
        slots = {
            name
            for base in cls.__mro__
            if "__slots__" in vars(base)
            for name, member in vars(base).items()
            if type(member) is MemberDescriptorType
        }
        wanted = self.names.attributes
        is_record = cls.__name__ in ("SimpleNamespace", "Namespace")
        is_open = self._reflects and (is_record or (is_users and not self._is_foreign(cls)))
        if is_open or getattr(getattr(cls, "__dataclass_params__", None), "frozen", False):
            wanted = {*wanted, *slots, *(vars(value) if has_dict else ())}
        for name in sorted(slots & wanted):
            self._link(node, Link(getattr, name), name)
        if has_dict:
            self._namespace(node, {*wanted, "__wrapped__"})

    def _namespace(self, node: Node, wanted: Collection[str]) -> None:
        """Add those of an object's own attributes that are wanted."""
        is_fixed = issubclass(type(node.value), type | ModuleType)
        namespace = self._link(node, Link(getattr, "__dict__", is_fixed), node.name, expand=False)
        assert namespace is not None
        for name in [name for name in namespace.value if name in wanted]:
            self._link(namespace, Link(operator.getitem, name), name)
        if absent := frozenset(self.names.attributes - namespace.value.keys()):
            namespace.questions.append(Link(_lacks, absent))

    def _items(self, node: Node, name: str) -> None:
        container = node.value
        is_mapping = issubclass(type(container), dict | MappingProxyType)
        keys: Iterable[Any] = list(container) if is_mapping else range(len(container))
        used = self._keys.get(name, {None})
        if type(container) is dict and None not in used and used <= container.keys():
            keys = [key for key in keys if key in used]
        elif len(container) > _FEW and _is_plain(container):
            node.is_data = True
            return
        else:
            node.questions = [Link(_keys if is_mapping else _length, None)]
        for place, key in enumerate(keys):
            self._link(node, Link(operator.getitem, key), f"{name}[{key!r:.20}]")
            if type(key) not in PLAIN:
                self._link(node, Link(_key, place, is_fixed=True), name)


def _belongs(value: Any, package: str) -> bool:
    """Tell whether the search of an installed package's globals goes on into this value."""
    if type(value) is FunctionType or issubclass(type(value), ModuleType):
        return package_of(value) == package
    return type(value) in (dict, list, tuple, CellType, partial) or isinstance(value, Transformed)


def _is_plain(container: Any, depth: int = 0) -> bool:
    """Tell whether lists, tuples and dicts hold nothing but Python's numbers and text."""
    if type(container) not in (list, tuple, dict) or depth > _FEW:
        return False
    items = [*container, *container.values()] if type(container) is dict else container
    if set(map(type, items)) <= PLAIN:
        return True
    return all(type(item) in PLAIN or _is_plain(item, depth + 1) for item in items)
