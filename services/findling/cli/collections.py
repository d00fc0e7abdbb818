"""The commands of collections: `index`, `search`, `collections` and `forget`."""

import json
from dataclasses import asdict, replace
from typing import Annotated

from typer import Argument, Option

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Cutting, Outputs, Search
from findling.cli.terminal import Status, complain, counted, emit, progress, say, table
from findling.shared.errors import InputError

Name = Annotated[str, Argument(metavar="COLLECTION", help="The collection's name.")]

_FATES = {
    "recognised": "moved, copied or touched",
    "unchanged": "unchanged",
    "forgotten": "forgotten",
    "away": "out of reach and kept",
}


def index(
    collection: Name,
    folders: Annotated[list[str], Argument(metavar="FOLDER", help="Folders of pictures, or single files.")],
    backend: Backend,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs", metavar="N", min=1, help="Pictures to encode at once. By default, one for each core."
        ),
    ] = None,
    as_json: AsJson = False,
) -> Status:
    """Index pictures for `search`, in a collection that is created if need be.

    Run again, it does only new and changed files, and forgets deleted ones. It copies no pictures,
    except to a server. If it is stopped, the same command resumes it.
    """
    with backend.library() as library, progress("Indexing") as advance:
        report = library.collection(collection).index(folders, jobs=jobs, on_progress=advance)
    for failure in report.failed:
        complain(failure.reason)
    counts = asdict(report) | {"failed": len(report.failed)}
    others = (
        f"{counts[fate]} {words}" for fate, words in (_FATES | {"failed": "failed"}).items() if counts[fate]
    )
    summary = ", ".join([f"{collection}: {counted(report.encoded, 'file')} indexed", *others])
    emit(json.dumps({"collection": collection} | counts) if as_json else summary)
    return Status.after(len(report.failed), sum(counts.values()))


def search(
    collection: Name,
    cutting: Cutting,
    wanted: Search,
    outputs: Outputs,
    backend: Backend,
    example: Annotated[
        str | None, Argument(metavar="EXAMPLE", help="A picture of the object, or a folder as for find.")
    ] = None,
    catalog: Annotated[
        str | None,
        Option("--catalog", metavar="NAME", help="Look for this catalog's --object, with no example."),
    ] = None,
    top: Annotated[
        int | None, Option("--top", metavar="N", min=1, help="Stop once there are N hits.")
    ] = None,
) -> Status:
    """Find the pictures of a collection that show an object, best first.

    Candidates whose files are out of reach are listed as unverified, with exit status 3. --draw also
    writes a contact sheet, and --expect counts the pictures with a hit.
    """
    from findling.cli.hits import HitReport
    from findling.cli.inputs import gather_examples, under_new_name

    if (example is None) == (catalog is None):
        raise InputError("give either an EXAMPLE or --catalog")
    if catalog is not None and cutting != Cutting():
        raise InputError("--box, --mask and --sketch mark an EXAMPLE, and --catalog takes none")
    examples = [] if example is None else gather_examples([example], cutting)
    if renamed := under_new_name(str(example), examples, wanted.objects):
        examples, wanted = renamed, replace(wanted, objects=None)
    elif wanted.objects is None and len({each.object for each in examples}) > 1:
        raise InputError(
            f"{example} has several objects: choose one with --object NAME, "
            "or give a new NAME to take all its pictures as views of one"
        )
    with backend.library() as library:
        pictures = library.collection(collection)
        report = HitReport(pictures, outputs, examples, (backend.pipeline, backend.ca))
        with progress("Searching") as advance:
            hits = pictures.search(
                examples or None,
                catalog=catalog,
                top=top,
                jobs=wanted.jobs,
                on_progress=advance,
                **wanted.wishes,
            )
        names = wanted.objects or [str(each.object) for each in examples]
        return report.write(hits, names[0] if names else library.objects(str(catalog))[0].name)


def show(backend: Backend, as_json: AsJson = False) -> Status:
    """List the collections."""
    with backend.library(only_listing=True) as library:
        listed = library.collections()
    rows = [(name, pictures, f"{size / 1e6:.1f}") for name, pictures, size in listed]
    if not listed:
        say("Nothing here yet. Index pictures with: findling index COLLECTION FOLDER")
    elif as_json:
        emit(*(json.dumps(one._asdict()) for one in listed))
    else:
        emit(*table([("collection", "files", "index MB"), *rows], "<>>"))
    return Status.DONE


def forget(
    collection: Name,
    backend: Backend,
    folders: Annotated[
        list[str] | None, Argument(metavar="FOLDER", help="Forget only these folders or files.")
    ] = None,
) -> Status:
    """Remove a collection, or some of its folders. No original is touched."""
    with backend.library() as library:
        if folders:
            count = library.collection(collection).forget(folders)
            emit(f"{collection}: {counted(count, 'file')} forgotten")
        else:
            library.collection(collection).remove()
            emit(f"{collection}: removed")
    return Status.DONE
