"""Errors whose message is meant for the user."""

import logging


class LobulaError(Exception):
    """Something the user can put right. The message is one line, with cause and remedy."""


class DeviceError(LobulaError):
    """A device cannot be opened, or has stopped answering."""


class UnreadableImage(DeviceError):
    """One file among many, which can be skipped."""


def message_for(error: BaseException) -> str:
    if isinstance(error, LobulaError):
        return str(error)
    return f"Lobula met an unexpected {type(error).__name__}. The log has the details."


def explain(error: BaseException, log: logging.Logger) -> str:
    """Log what ended some work, and return the line to show for it."""
    if isinstance(error, LobulaError):
        log.warning("%s", error)
    else:
        log.error("Unexpected error", exc_info=error)
    return message_for(error)
