"""Logging to standard error through `RedactingFormatter`."""

import logging

# A library's warning can contain a data value.
logging.captureWarnings(True)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "equipoise.logs.RedactingFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # These come with handlers of their own, which would print paths and exception messages.
        **{
            name: {"handlers": [], "propagate": True, "level": "WARNING"}
            for name in ("django", "django.server", "gunicorn.error")
        },
        **{name: {"level": "ERROR"} for name in ("axes", "django.request", "waitress.queue")},
    },
}
