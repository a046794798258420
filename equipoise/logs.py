"""A log formatter that redacts data.

Patient data cannot be recognised reliably, so only text that is part of the program is logged: message
templates, URL patterns, exception classes and source lines.
"""

import logging
import re
import traceback
from collections.abc import Mapping
from copy import copy
from numbers import Number
from uuid import UUID

REDACTED = "[withheld]"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LINK = re.compile(r"(/(?:answer|set-up|set-password)/)\S+")
_WARNING_LOCATION = re.compile(r".*?:\d+: \w+(?=:)")
# These loggers receive formatted messages, in which template and data are inseparable.
_PREFORMATTED_LOGGERS = ("django.security", "py.warnings", "celery.redirected")


def _redact_value(value: object) -> object:
    if isinstance(value, Number | UUID | None) or (isinstance(value, str) and _UUID.fullmatch(value)):
        return value
    if isinstance(value, BaseException):
        return type(value).__name__
    if isinstance(key := getattr(value, "pk", None), UUID):
        return f"{type(value).__name__} {key}"
    return REDACTED


def _format_message(record: logging.LogRecord) -> str:
    if not isinstance(record.msg, str):
        return str(_redact_value(record.msg))
    if record.name.startswith(_PREFORMATTED_LOGGERS):
        location = _WARNING_LOCATION.match(record.getMessage())
        return location[0] if location and record.name == "py.warnings" else REDACTED
    record = copy(record)
    if isinstance(record.args, Mapping):
        record.args = {name: _redact_value(value) for name, value in record.args.items()}
    else:
        record.args = tuple(map(_redact_value, record.args or ()))
    try:
        return _LINK.sub(rf"\1{REDACTED}", record.getMessage())
    except TypeError, ValueError, KeyError:
        # logging's own report of a bad template would print the arguments.
        return record.msg


def _format_traceback(error: BaseException | None) -> str:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return "".join(
        f"\nTraceback (most recent call last):\n{''.join(traceback.format_tb(exception.__traceback__))}"
        f"{type(exception).__module__}.{type(exception).__qualname__}"
        for exception in reversed(chain)
    )


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_format_message(record)}"
        if match := getattr(getattr(record, "request", None), "resolver_match", None):
            line += f" (status {getattr(record, 'status_code', 'unknown')} at /{match.route})"
        return line + _format_traceback(record.exc_info[1] if record.exc_info else None)
