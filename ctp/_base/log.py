"""The standard `ctp` logger. Importing `logging` is slow, so it waits for the first record."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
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
