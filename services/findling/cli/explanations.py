"""An inspection as text or JSON, and its pictures as files."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from PIL import Image

from findling.cli.destinations import as_file_name, drawing_paths
from findling.cli.inspecting import Explaining
from findling.cli.terminal import counted, table
from findling.client import NamedScene, Result
from findling.library.inspection.reports import Depth, Explanation, Inspection
from findling.shared.fates import Fate


class Explainer:
    """Gives each scene a folder of its own, in `folder` or else in a new temporary one."""

    def __init__(self, folder: Path | None, *, layers: bool = False) -> None:
        self._given, self.depth = folder, Depth(layers=layers)
        self._places: Mapping[str, Path] = {}

    @classmethod
    def of(cls, options: Explaining) -> Self | None:
        return cls(options.explain_to) if options.explain or options.explain_to else None

    def plan(self, scenes: Sequence[NamedScene]) -> set[Path]:
        """Take on these scenes, and give the files that may be written over, with one in each new folder."""
        self._places = {
            name: Path(f"{file}.explained") for name, file in drawing_paths(Path(), scenes).items()
        }
        folders = [self._given / place for place in self._places.values()] if self._given else []
        return {file for folder in folders for file in (folder / "01.png", *folder.glob("*.png"))}

    def write(self, result: Result) -> tuple[list[str], dict[str, Any]]:
        """Save a result's pictures, and give its further lines of text and fields of JSON."""
        if (inspection := result.inspection) is None:
            return [], {}
        folder, explanation = self._folder / self._places[result.label], inspection.explanation
        pictures = [
            _saved(folder / f"{number:02}-{as_file_name(fate.object)}.png", picture)
            for number, (fate, picture) in enumerate(
                zip(explanation.candidates, explanation.pictures, strict=True), 1
            )
        ]
        lines, told = list(_describe(explanation, pictures)), explanation.to_json()
        for candidate, picture in zip(told["candidates"], pictures, strict=True):
            candidate["picture"] = picture
        if not self.depth.layers:
            return lines, {"explanation": told}
        layers, timings = list(_save_layers(inspection, folder)), inspection.timings
        times = [
            ("stage", "implementation", "ms"),
            *((t.stage, t.implementation, f"{t.ms:.1f}") for t in timings),
        ]
        lines += [
            "",
            *(f"  {line}" for layer in layers for line in (layer["picture"], f"  {layer['caption']}")),
        ]
        lines += ["", *(f"  {row}" for row in table(times, "<<>"))]
        rounded = [timing._replace(ms=round(timing.ms, 1))._asdict() for timing in timings]
        return lines, {"explanation": told, "layers": layers, "timings": rounded}

    @cached_property
    def _folder(self) -> Path:
        return self._given or Path(tempfile.mkdtemp(prefix="findling-"))


def _describe(explanation: Explanation, pictures: Sequence[str]) -> Iterator[str]:
    engines = " and ".join(f"{count} by {engine}" for engine, count in explanation.proposed.items())
    yield from ("", f"  Hypotheses proposed: {engines}.")
    for number, (fate, picture) in enumerate(zip(explanation.candidates, pictures, strict=True), 1):
        place = ",".join(str(round(value)) for value in fate.box)
        yield from ("", f"  {number}. {fate.object} at {place}: {fate.verdict}")
        yield from (f"     {row}" for row in table([*_facts(fate), ("picture", picture)], "<<"))
    if explanation.others:
        yield from ("", f"  Not shown: {counted(len(explanation.others), 'more candidate')}.")
    if explanation.advice:
        yield from ("", *(f"  {sentence}" for sentence in explanation.advice))


def _facts(fate: Fate) -> Iterator[tuple[str, str]]:
    yield "why", fate.why
    yield (
        "score",
        f"{fate.score:.3f}" + ("" if fate.threshold is None else f", threshold {fate.threshold:.3f}"),
    )
    yield "runner-up", f"{fate.runner_up.object}, {fate.runner_up.score:.3f}" if fate.runner_up else "none"
    if fate.view is not None:
        yield "view", fate.view
    for clue in fate.clues:
        yield "for" if clue.weight > 0 else "against", f"{clue.weight:+.1f}  {clue.words}"


def _save_layers(inspection: Inspection, folder: Path) -> Iterator[dict[str, str]]:
    """Each laid over the scene, since a transparent picture shows little alone."""
    scene = Image.open(io.BytesIO(inspection.backdrop)).convert("RGBA")
    for name, title, caption, png in inspection.layers:
        file = io.BytesIO()
        Image.alpha_composite(scene, Image.open(io.BytesIO(png))).convert("RGB").save(
            file, "PNG", compress_level=1
        )
        picture = _saved(folder / f"{name}.png", file.getvalue())
        yield {"name": name, "title": title, "caption": caption, "picture": picture}


def _saved(file: Path, contents: bytes) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # It may be a link to a file elsewhere.
    file.write_bytes(contents)
    return str(file)
