"""The `demo` command: `find` on a photo that comes with Findling."""

from pathlib import Path

from findling.cli.backend import Backend
from findling.cli.terminal import Status, emit, say

DATA = Path(__file__).with_name("data")
PHOTO, EXAMPLES = DATA / "astronaut.jpg", DATA / "examples"
DRAWING = Path("findling-demo.png")


def demo(backend: Backend) -> Status:
    """Find objects in a shipped photo, and draw them here."""
    from findling.cli.run import describe
    from findling.client import NamedScene, examples_in

    say("The photo: Eileen Collins, by NASA; public domain.")
    say("The examples are four parts of it, each turned, resized and relit.")
    with backend.example_finder(list(examples_in(EXAMPLES))) as finder:
        result = finder.find(NamedScene(PHOTO.name, PHOTO))
    emit(*describe(result))
    result.draw().save(DRAWING)
    say(f"Drawn in {DRAWING}. Next, try your own: findling find EXAMPLE SCENE")
    return Status.DONE
