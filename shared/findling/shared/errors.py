"""Failures that Findling expects. Each message is one line, written for the user."""


class FindlingError(Exception):
    """A failure with a known cause."""


class InputError(FindlingError, ValueError):
    """What was given cannot be used, and giving it again will not help."""


class NotFoundError(InputError):
    """Something that was named does not exist."""


class CancelledError(FindlingError):
    """The caller no longer wants the result."""
