"""The `demo` command: `find` on a photo that comes with Findling."""

from pathlib import Path

from findling.cli.backend import Backend
from findling.cli.terminal import Status, emit, say

PHOTO = Path(__file__).with_name("data") / "coins.jpg"
CREDIT = "Greek coins from Pompeii; Brooklyn Museum, no known copyright restrictions"
COIN = (600, 24, 140, 132)  # A box around the top right one.
DRAWING = Path("findling-demo.png")


def demo(backend: Backend) -> Status:
    """Find objects in a shipped photo, and draw them here."""
    from findling.cli.run import describe
    from findling.client import Example, NamedScene

    say(f"The photo: {CREDIT}.")
    say("The only example is its top right coin. The others differ in size and relief, and so score lower.")
    with backend.example_finder([Example(PHOTO, "coin", box=COIN)]) as finder:
        result = finder.find(NamedScene(PHOTO.name, PHOTO))
    emit(*describe(result))
    result.draw().save(DRAWING)
    say(f"Drawn in {DRAWING}. Next, try your own: findling find EXAMPLE SCENE")
    return Status.DONE
