"""Reading text that is made of known glyphs."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, cast

from findling.client.finder import Finder, NamedScene, ms_since
from findling.client.queries import Wishes
from findling.client.results import Result
from findling.library.examples import Examples, blaming, cut_view, numbered
from findling.library.reading.alphabet import Alphabet
from findling.library.reading.decoding import warm_up
from findling.library.reading.glyphs import glyphs_of, text_of
from findling.library.reading.text import ReadCharacter, read_text
from findling.pipeline.blas import serial_blas
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.negatives import is_negative
from findling.shared.pictures import Source, read_scene
from findling.shared.views import View


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reading(Result):
    """A scene's text. Its detections are the characters, best first."""

    detections: tuple[ReadCharacter, ...] = ()
    text: str = ""
    """The lines in reading order, with a newline between them."""

    def to_json(self) -> dict[str, Any]:
        line = super().to_json()
        if self.error is not None:
            return line
        for entry, character in zip(line["detections"], self.detections, strict=True):
            entry |= {"character": character.character, "line": character.line, "offset": character.offset}
        return line | {"text": self.text}


class Reader(Finder):
    """A finder of glyphs, which reads them as lines. Build it once: it is safe across threads."""

    def __init__(self, glyphs: Examples | Sequence[View], *, characters: str | None = None) -> None:
        """Learn from examples, or from a library's `views`. With `characters`, only those are ever read.

        The other glyphs still tell what is none of them. Negatives and sketches are left out.
        """
        is_cut = isinstance(glyphs, Sequence) and all(isinstance(one, View) for one in glyphs)
        given = cast(Sequence[View], glyphs) if is_cut else _cut(cast(Examples, glyphs))
        views = [view for view in given if not (view.sketch or is_negative(view.object))]
        if characters:
            wanted = set("".join(characters.split()))
            if lacking := wanted - {text_of(view.object) for view in views}:
                raise InputError(f"there is no glyph for {''.join(sorted(lacking))!r}")
        known = [replace(glyph, wanted=not characters or glyph.text in wanted) for glyph in glyphs_of(views)]
        self._alphabet = Alphabet(known)
        self.objects = tuple(sorted({glyph.view.object for glyph in known if glyph.wanted}))
        warm_up(self._alphabet)

    def read(self, scene: Source | NamedScene, *, bgr: bool = False, **wishes: Unpack[Wishes]) -> Reading:
        """One scene's text. Of `find`'s wishes, `min_score`, `region` and `angle` count."""
        return cast(Reading, self.find(scene, bgr=bgr, **wishes))

    def read_all(
        self,
        scenes: Iterable[Source | NamedScene],
        *,
        jobs: int | None = None,
        bgr: bool = False,
        **wishes: Unpack[Wishes],
    ) -> Iterator[Reading]:
        """As `find_all`: in order, and with an `error` for a scene that failed."""
        for result in self.find_all(scenes, jobs=jobs, bgr=bgr, **wishes):
            yield result if isinstance(result, Reading) else Reading(**vars(result))

    @serial_blas()
    def _search(self, scene: NamedScene, bgr: bool, context: Context) -> Reading:
        started = time.perf_counter()
        with blaming(scene.label):
            read = read_scene(scene.source, bgr=bgr)
        text, characters = read_text(read, self._alphabet, context)
        reading = Reading(scene.name, *read.size, ms_since(started), detections=characters, text=text)
        return replace(reading, source=scene.source, bgr=bgr, page=scene.page)


def _cut(examples: Examples) -> list[View]:
    views = []
    for example in numbered(examples):
        with blaming(example.label):
            views.append(cut_view(example))
    return views
