"""The list of commands, and how each of them ends."""

import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import typer

from findling.cli import (
    calibrating,
    catalogs,
    checking,
    collections,
    demo,
    evaluation,
    inspecting,
    jobs,
    reading,
    searching,
    servers,
    tracking,
)
from findling.cli.groups import with_groups
from findling.cli.terminal import Status, complain, emit
from findling.pipeline.errors import UnauthenticatedError, UnavailableError
from findling.shared.errors import FindlingError, InputError

COMMANDS: dict[str, Callable[..., Status]] = {
    "demo": demo.demo,
    "find": searching.find,
    "add": catalogs.add,
    "detect": searching.detect,
    "read": reading.read,
    "track": tracking.track,
    "calibrate": calibrating.calibrate,
    "list": catalogs.show,
    "remove": catalogs.remove,
    "export": catalogs.export,
    "import": catalogs.import_,
    "evaluate": evaluation.evaluate,
    "inspect": inspecting.inspect,
    "index": collections.index,
    "search": collections.search,
    "collections": collections.show,
    "forget": collections.forget,
    "serve": servers.serve,
    "health": servers.health,
    "status": servers.status,
    "submit": jobs.submit,
    "jobs": jobs.manage,
    "results": jobs.results,
    "check": checking.check,
}

_GRPC_PREAMBLE = re.compile(r": [\w ]+; last error: \w+: \S+ (Failed to connect to remote host: )?")

# Help in rich's panels would take longer to load than all the rest.
app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        emit(f"findling {version('findling')}")
        raise typer.Exit


@app.callback()
def _findling(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Find objects in pictures from a few examples, with no training and no GPU.

    Exit status: 0 done (nothing found is a success), 2 bad input or usage, 3 done with some files
    failed, 4 a count outside --expect, 1 anything else.
    """


def _with_status(command: Callable[..., Status]) -> Callable[..., None]:
    """Exit with the command's status, or with one line in place of a traceback."""

    @wraps(command)
    def run(**arguments: object) -> None:
        try:
            status = command(**arguments)
        except BrokenPipeError:
            raise  # Typer ends quietly on this.
        except Exception as error:
            if os.environ.get("FINDLING_DEBUG"):
                raise
            complain(_describe(error))
            status = Status.BAD_INPUT if isinstance(error, InputError) else Status.FAILED
        raise typer.Exit(status)

    return run


def _describe(error: Exception) -> str:
    match error:
        case UnauthenticatedError():
            return f"{error}; set FINDLING_TOKEN for a gateway, or token_env for a stage"
        case UnavailableError():
            return _GRPC_PREAMBLE.sub(" cannot be reached: ", str(error))
        case FindlingError():
            return str(error)
        case OSError(strerror=str(reason)):
            return f"{error.filename}: {reason.lower()}" if error.filename else reason.lower()
        case MemoryError():
            return "out of memory; try --jobs 1"
    return f"unexpected {error!r}; FINDLING_DEBUG=1 shows where"


for _name, _command in COMMANDS.items():
    app.command(_name)(_with_status(with_groups(_command)))
