"""What `read` prints: the text itself, where the searches have tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from findling.cli.options import Outputs
from findling.cli.run import Report
from findling.cli.terminal import say
from findling.client import Example, NamedScene, Result
from findling.client.reader import Reading


class Transcript(Report):
    def __init__(
        self,
        scenes: Sequence[NamedScene],
        outputs: Outputs,
        examples: Sequence[Example],
        settings: Iterable[Path | None],
    ) -> None:
        # Like JSON, text ends with no totals.
        super().__init__(scenes, replace(outputs, as_json=True), examples, settings=settings)
        self._as_text, self._is_headed = not outputs.as_json, len(scenes) > 1

    def _lines(self, result: Result) -> list[str]:
        if not self._as_text:
            return super()._lines(result)
        if not isinstance(result, Reading):  # It failed, and that has been said.
            return []
        if not result.text:
            say(f"{result.label}: no text found")
        lines = result.text.splitlines()
        return [f"{result.label}: {line}" for line in lines] if self._is_headed else lines
