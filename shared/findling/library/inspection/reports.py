"""What an inspection gives. Pictures are the bytes of files, ready to save or to send."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from findling.shared.fates import Fate
from findling.shared.products import Detections


class Depth(NamedTuple):
    """What is drawn, beside the explanation's words."""

    comparisons: bool = True
    layers: bool = True


@dataclass(frozen=True, eq=False)
class Explanation:
    candidates: tuple[Fate, ...]
    """The reported, or the surest and the least sure of very many; then the best of the rejected."""
    pictures: tuple[bytes, ...] = field(repr=False)
    """If they were drawn, a PNG for each of those: its view, the scene, and where the two disagree."""
    others: tuple[Fate, ...] = field(repr=False)
    """The rest, one for each object and place."""
    proposed: Mapping[str, int]
    """How many hypotheses each engine made."""
    advice: tuple[str, ...]
    """Sentences on what to try."""

    @property
    def fates(self) -> tuple[Fate, ...]:
        return self.candidates + self.others

    def to_json(self) -> dict[str, Any]:
        return {
            "proposed": dict(self.proposed),
            "candidates": list(map(_to_json, self.candidates)),
            "others": len(self.others),
            "advice": list(self.advice),
        }


class Layer(NamedTuple):
    name: str
    """saliency, points, graph, segments, region-graph, groups, rejected or detections."""
    title: str
    caption: str
    """What it shows of this scene, and how to read it."""
    png: bytes
    """With alpha, to be stretched over the whole scene."""


class Timing(NamedTuple):
    stage: str
    implementation: str
    ms: float
    """Wall time. Independent steps run side by side."""


@dataclass(frozen=True, eq=False)
class Inspection:
    size: tuple[int, int]
    """The scene's width and height."""
    detections: Detections
    explanation: Explanation
    timings: tuple[Timing, ...]
    layers: tuple[Layer, ...] = field(default=(), repr=False)
    """Bottom first. A route has only those of its own stages."""
    backdrop: bytes = field(default=b"", repr=False)
    """With layers, the scene as a JPEG of their size."""


def _to_json(fate: Fate) -> dict[str, Any]:
    rival = fate.runner_up
    return {
        "object": fate.object,
        "view": fate.view,
        "box": [round(float(value), 2) for value in fate.box],
        "score": round(fate.score, 6),
        "threshold": None if fate.threshold is None else round(fate.threshold, 6),
        "verdict": fate.verdict.value,
        "reason": fate.reason,
        "round": fate.round or None,
        "runner_up": {"object": rival.object, "score": round(rival.score, 6)} if rival else None,
        "evidence": [
            clue._asdict() | {"value": round(clue.value, 4), "weight": round(clue.weight, 2)}
            for clue in fate.clues
        ],
    }
