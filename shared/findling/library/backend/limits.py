"""What an operator may tune, each as the environment variable FINDLING_NAME."""

from typing import Self

from pydantic import PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from findling.shared.errors import InputError


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FINDLING_", env_ignore_empty=True, frozen=True)

    backlog: PositiveInt = 100_000
    """With this many scenes undone in all jobs, more are refused for the time being."""
    window: PositiveInt | None = None
    """How many of them are with the workers at once. The default is the executor's."""
    lease: PositiveFloat | None = None
    """Seconds after which one that has no result is sent again. Likewise."""
    abandon_after: PositiveFloat = 3600
    """Seconds of nothing happening to an open job, after which it expires."""
    keep_jobs: PositiveFloat = 7 * 86400
    """Seconds after its end for which a job and its results are kept."""

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"FINDLING_{str(first['loc'][0]).upper()}: {first['msg'].lower()}") from None
