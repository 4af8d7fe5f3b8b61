"""The standard `ctp` logger. Importing `logging` is slow, so it waits for the first record."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
import sys
from typing import TYPE_CHECKING

from ctp._base import settings as _settings

if TYPE_CHECKING:
    import logging

_lock = _thread.allocate_lock()
_logger: logging.Logger | None = None


def debug(event: str, message: str, *args: object) -> None:
    """Log something frequent: a probe or a copy."""
    (_logger or _configure()).debug(message, *args, extra={"event": event})


def info(event: str, message: str, *args: object) -> None:
    """Log something that a user may wonder about: a selection or a trip through the host."""
    (_logger or _configure()).info(message, *args, extra={"event": event})


def warn(message: str) -> None:
    """Issue a `RuntimeWarning` that points at the first caller outside ctp."""
    import warnings

    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "ctp":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def _configure() -> logging.Logger:
    global _logger
    import json
    import logging

    class JsonFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            fields = {
                "time": record.created,
                "level": record.levelname.lower(),
                "event": getattr(record, "event", None),
                "message": record.getMessage(),
            }
            return json.dumps(fields)

    with _lock:
        if _logger is None:
            logger = logging.getLogger("ctp")
            level, style = _settings.log_level(), _settings.log_format()
            if level or style:
                text = logging.Formatter("%(name)s %(levelname)s: %(message)s")
                handler = logging.StreamHandler()
                handler.setFormatter(JsonFormatter() if style == "json" else text)
                logger.addHandler(handler)
                logger.setLevel((level or "info").upper())
            _logger = logger
        return _logger
