"""The command that follows objects through a video: `track`."""

import glob
import re
import signal
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Cutting, Outputs, Wanted
from findling.cli.terminal import Status, complain
from findling.shared.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from findling.client import Example, Finder
    from findling.client.tracker import Marked


@dataclass(frozen=True)
class TrackOutputs:
    """What becomes of the tracks."""

    as_json: AsJson = False
    mot: Annotated[Path | None, Option("--mot", "--csv", metavar="FILE", help="Write MOTChallenge CSV.")] = (
        None
    )
    draw: Annotated[
        Path | None,
        Option("--draw", metavar="FILE", help="Write the video with its tracks: .mp4, .mov, .mkv or .webm."),
    ] = None


def track(
    paths: Annotated[
        list[str],
        Argument(
            metavar="[EXAMPLE|CATALOG] VIDEO",
            help="A picture, a folder as for add, or a catalog; then a video, a URL, or - for stdin.",
        ),
    ],
    cutting: Cutting,
    wanted: Wanted,
    outputs: TrackOutputs,
    backend: Backend,
    search_every: Annotated[
        int, Option("--search-every", metavar="N", min=1, help="Frames between searches for newcomers.")
    ] = 30,
) -> Status:
    """Follow objects through a video.

    With a video alone, --box marks the object in its first frame.
    """
    from findling.cli.destinations import check_destinations
    from findling.cli.inputs import STDIN, files_of, gather_examples, names_examples, under_new_name
    from findling.cli.track_report import check_film, report
    from findling.client.tracker import Tracker
    from findling.library.tracking.video import Video

    name, path = _target_and_video(paths, cutting)
    examples = gather_examples([name], cutting) if name and names_examples(name, cutting, backend) else []
    if renamed := under_new_name(str(name), examples, wanted.objects):
        examples, wanted = renamed, replace(wanted, objects=None)
    check_film(outputs.draw)
    written = filter(None, (outputs.mot, outputs.draw))
    inputs = filter(None, (*_files_of_video(path), backend.pipeline, backend.ca, *files_of([], examples)))
    check_destinations(Outputs(), written, inputs)
    if path == STDIN and sys.stdin.isatty():
        raise InputError("- reads a video from stdin, but nothing is piped in")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Unwinding leaves a video that can be played.
    with ExitStack() as stack:
        video = stack.enter_context(Video(sys.stdin.buffer if path == STDIN else path))
        target: Finder | Marked
        if examples:
            target = stack.enter_context(backend.example_finder(examples))
        elif name:
            target = _catalog(name, backend, stack)
        else:
            target, wanted = _marked(cutting, wanted, backend, stack), replace(wanted, objects=None)
        report(Tracker(target, search_every=search_every, **wanted.wishes).track(video), video, outputs)
    if video.damage:
        complain(video.damage)
    return Status.SOME_FAILED if video.damage else Status.DONE


def _target_and_video(paths: list[str], cutting: Cutting) -> tuple[str | None, str]:
    """No target means the box in the first frame."""
    if len(paths) > 2:
        raise InputError("track takes one example or catalog, and one video")
    if len(paths) == 2:
        return paths[0], paths[-1]
    if cutting.box is None or cutting != Cutting(box=cutting.box):
        raise InputError("give an example or a catalog before the video, or only a --box in its first frame")
    return None, paths[-1]


def _files_of_video(path: str) -> list[Path]:
    """It may be many, as img/%04d.jpg is."""
    file = Path(path.removeprefix("file://"))
    pattern = re.sub(r"%\d*d", "[0-9]*", glob.escape(file.name))
    return [file, *file.parent.glob(pattern)] if "%" in file.name else [file]


def _catalog(name: str, backend: Backend, stack: ExitStack) -> "Finder":
    try:
        return stack.enter_context(backend.catalog_finder(name))
    except NotFoundError as error:
        raise NotFoundError(f"{name}: no such file or directory, and {error}") from error


def _marked(cutting: Cutting, wanted: Wanted, backend: Backend, stack: ExitStack) -> "Marked":
    from findling.client.tracker import Marked

    def learn(example: "Example") -> "Finder":
        return stack.enter_context(backend.example_finder([example]))

    return Marked(cutting.box or (), (wanted.objects or ["object"])[0], learn)
