"""The commands for work that a gateway does while its client is away: `submit`, `jobs` and `results`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from typer import Argument, Option

from findling import client
from findling.cli.backend import Gateway
from findling.cli.options import AsJson, Catalog, Outputs, Scenes, Wanted
from findling.cli.terminal import Status, complain, counted, emit, progress, say, table, tracked
from findling.shared.errors import InputError


def submit(
    catalog: Catalog,
    scenes: Scenes,
    wanted: Wanted,
    gateway: Gateway,
    request_id: Annotated[
        str | None,
        Option("--request-id", metavar="ID", help="Makes it safe to run again: one ID is one job."),
    ] = None,
) -> Status:
    """Send scenes to a gateway as a job, and print its id."""
    from findling.cli.inputs import as_scenes, gather_files

    files, empty_folders = gather_files(scenes)
    pages = as_scenes(files)
    with gateway.library() as library:
        sent = tracked("Sending", pages, len(pages))
        job = library.submit(catalog, sent, request_id=request_id, **wanted.wishes)
    emit(job.id)
    say(f"Sent {counted(job.total, 'scene')}. Next: findling results {job.id} --server {gateway.server}")
    return Status.SOME_FAILED if empty_folders else Status.DONE


def manage(
    gateway: Gateway,
    action: Annotated[Literal["show", "cancel", "delete"], Argument(metavar="ACTION")] = "show",
    job: Annotated[str | None, Argument(metavar="JOB", help="A job's id.")] = None,
    as_json: AsJson = False,
) -> Status:
    """Show a gateway's jobs, or cancel or delete one.

    A cancelled job keeps the results that it has. Deleting a job stops it, and removes them.
    """
    if job is None and action != "show":
        raise InputError(f"say which job to {action}; `findling jobs` shows their ids")
    with gateway.library() as library:
        if job is None:
            _show(library.jobs(), as_json)
        elif action == "delete":
            library.delete(job)
            say(f"{job}: deleted")
        else:
            _show([library.cancel(job) if action == "cancel" else next(library.watch(job))], as_json)
    return Status.DONE


def results(
    job: Annotated[str, Argument(metavar="JOB", help="The id that submit printed.")],
    outputs: Outputs,
    gateway: Gateway,
) -> Status:
    """Wait for a job to end, and print its results as detect does."""
    from findling.cli.inputs import scene_called
    from findling.cli.run import Report

    with gateway.library() as library:
        with progress("Searching") as advance:
            for info in library.watch(job):
                advance(info.finished, info.total)
        fetched = list(library.results(job))
    # A scene's name is the path that it was submitted by, where `--draw` looks for it.
    scenes = [scene_called(result.label) for result in fetched]
    fetched = [replace(result, source=scene.source) for result, scene in zip(fetched, scenes, strict=True)]
    objects = sorted({detection.object for result in fetched for detection in result})
    status = Report(scenes, outputs, settings=[gateway.ca]).write(fetched, objects)
    if info.state != "done":
        complain(
            f"the job is {info.state}, with results for {len(fetched)} of {counted(info.total, 'scene')}"
        )
        return Status.FAILED
    return status


def _show(jobs: Sequence["client.JobInfo"], as_json: bool) -> None:
    if not jobs:
        say("No jobs. Start one with: findling submit CATALOG SCENE...")
    elif as_json:
        emit(*(json.dumps(job._asdict() | {"created": job.created.isoformat()}) for job in jobs))
    else:
        heading = ("job", "catalog", "state", "scenes", "finished", "failed", "created")
        rows = [
            (
                j.id,
                j.catalog or "-",
                f"{j.state}: {j.doing.lower()}" if j.doing else j.state,
                j.total,
                j.finished,
                j.failed,
                f"{j.created.astimezone():%F %T}",
            )
            for j in jobs
        ]
        emit(*table([heading, *rows], "<<<>>><"))
