"""Failures that come of plug-ins, and of running across processes."""

from findling.shared.errors import CancelledError, FindlingError, InputError


class ContractError(InputError):
    """An implementation does not keep its stage's contract."""


class UnavailableError(FindlingError):
    """A server, the broker or the blob store cannot be reached. It may be back soon."""


class BusyError(UnavailableError):
    """There is no room for more work just now."""


class DeadlineError(CancelledError):
    """The time that the caller allowed has passed."""


class UnauthenticatedError(FindlingError):
    """The server wants another token."""


class ModelMissingError(FindlingError):
    """The server does not hold the model that was named by its hash."""


class ConflictError(FindlingError):
    """Something has changed since the caller looked at it."""
