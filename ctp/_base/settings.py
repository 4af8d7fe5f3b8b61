"""Every environment variable that ctp reads. Each is read when it is needed, never at import."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ctp._base.errors import ArgumentError


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _items(variable: str) -> list[str]:
    return [item.strip() for item in _text(variable).lower().split(",") if item.strip()]


def invalid(variable: str, choices: str) -> ArgumentError:
    """Return the error for a variable with a bad value."""
    return ArgumentError(f"{variable}={_text(variable)!r} is not valid. Use {choices}.")


def _choice(variable: str, choices: Sequence[str], default: str) -> str:
    value = _text(variable).lower()
    if value and value not in choices:
        raise invalid(variable, "one of: " + ", ".join(choices))
    return value or default


def preferred_backends() -> list[str]:
    return _items("CTP_BACKEND") or ["auto"]


def device_include() -> list[str]:
    return _items("CTP_DEVICE_INCLUDE")


def device_exclude() -> list[str]:
    return _items("CTP_DEVICE_EXCLUDE")


def device_indices() -> list[range]:
    """Return the spans of accelerator indices to offer, in order; empty means all."""
    spans = []
    for item in _items("CTP_DEVICE_INDICES"):
        ends = [end.strip() for end in item.split("-")]
        if len(ends) > 2 or not all(map(str.isdecimal, ends)) or int(ends[0]) > int(ends[-1]):
            raise invalid("CTP_DEVICE_INDICES", "indices and rising ranges, such as 2,0,4-6")
        spans.append(range(int(ends[0]), int(ends[-1]) + 1))
    return spans


def log_level() -> str:
    """Return the level at which to log to stderr; empty if logging is left to the application."""
    return _choice("CTP_LOG_LEVEL", ("debug", "info", "warning", "error", "critical"), "")


def log_format() -> str:
    return _choice("CTP_LOG_FORMAT", ("text", "json"), "")


def host_fallback_allowed() -> bool:
    return _choice("CTP_HOST_FALLBACK", ("allow", "error"), "allow") == "allow"


def _flag(variable: str, default: str) -> bool:
    yes, no = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
    return _choice(variable, yes + no, default) in yes


def jit_enabled() -> bool:
    return not _text("CTP_JIT") or _flag("CTP_JIT", "on")  # Each compiled call asks.


def corrects_classes() -> bool:
    return _flag("CTP_PATCH", "on")


def cache_disabled() -> bool:
    return _flag("CTP_CACHE_DISABLE", "off")


def cache_directory() -> str:
    home = _text("XDG_CACHE_HOME") or _text("LOCALAPPDATA") or "~/.cache"
    return os.path.expanduser(_text("CTP_CACHE_DIR") or os.path.join(home, "ctp"))


def suite_directory() -> str | None:
    return os.path.expanduser(_text("CTP_ARRAY_API_TESTS")) or None
