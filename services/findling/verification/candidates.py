"""Hypotheses on their way through verification, and what is known of them besides their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.errors import InputError
from findling.shared.geometry import project, rotation
from findling.shared.jit import kernel
from findling.shared.products import Hypotheses, Hypothesis
from findling.verification.judges import AGAINST, EITHER, FOR
from findling.verification.templates import Templates

POSE = {
    "size": FOR,
    "large size": EITHER,  # A large place gathers more labels by chance.
    "size against the view's": EITHER,
    "shear": AGAINST,
    "perspective": AGAINST,
    "plain crop": EITHER,
}
SHAPE = {
    "closeness": FOR,
    "closeness to an intricate silhouette": FOR,  # Chance fits a blob, but no wire and no stamp.
    "clarity of an intricate silhouette": FOR,
}
SUPPORT = {
    "matching's score": FOR,
    "overlap with matching's box": FOR,
    "grouping's score": FOR,
    "overlap with grouping's box": FOR,
    "matching's score for another object": AGAINST,
    "grouping's score for another object": AGAINST,
}
CHANCE_FIT = 0.4  # The closeness of a silhouette to clutter.
LEANING, FURTHER = 0.2, 0.24  # Shears.
BOX_VIEWS, BOX_TURNS = 6, 12  # The views and angles that are tried for a hypothesis with no pose.


@dataclass(frozen=True)
class Candidates:
    views: Ints
    poses: Floats
    evidence: Floats
    """What the last round measured."""
    odds: Floats
    """The log-odds that its judge gave."""
    fits: Floats
    """Their `closeness`."""
    agreement: Array
    """Objects: for each candidate, how well each cell of its grid agreed."""

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Candidates"]) -> "Candidates":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def starting_poses(hypotheses: Hypotheses, templates: Templates) -> tuple[Ints, Floats]:
    """The views and poses at which to begin, less those that no picture could show."""
    posed = [hypothesis for hypothesis in hypotheses if hypothesis.view is not None]
    views = np.array([templates.row_of(str(hypothesis.view)) for hypothesis in posed], np.int64)
    transforms = np.array([hypothesis.transform for hypothesis in posed]).reshape(-1, 3, 3)
    guessed = [_fill_box(hypothesis, templates) for hypothesis in hypotheses if hypothesis.view is None]
    with np.errstate(all="ignore"):
        given = views, transforms @ templates.frames[views]
        views, poses = map(np.concatenate, zip(given, *guessed, strict=True))
        poses = poses / poses[:, 2:, 2:]
        kept = plausible(poses)
    return views[kept], poses[kept]


def _fill_box(hypothesis: Hypothesis, templates: Templates) -> tuple[Ints, Floats]:
    """Some of the object's views at every angle, each scaled to the box."""
    own = np.flatnonzero(templates.objects == templates.number_of(hypothesis.object))
    chosen = own[:: -(-len(own) // BOX_VIEWS)]
    views = np.repeat(chosen, BOX_TURNS)
    poses = np.array(len(chosen) * [rotation(360 * turn / BOX_TURNS) for turn in range(BOX_TURNS)])
    turned, box = boxes(templates.hulls[views, 0], poses), hypothesis.box
    zooms = np.sqrt(abs(box.width * box.height) / turned[:, 2:].prod(axis=1))[:, None]
    poses[:, :2, :2] *= zooms[..., None]
    poses[:, :2, 2] = box.center - zooms * (turned[:, :2] + turned[:, 2:] / 2)
    return views, poses


def plausible(poses: Floats) -> Bools:
    """Which poses keep the figure unfolded, and of a size that can be seen."""
    turn, shear = _linear_parts(poses)
    sound = (np.abs(poses) < 1e6).all(axis=(1, 2)) & (np.abs(poses[:, 2, :2]).sum(axis=1) < 0.5)
    kept: Bools = sound & (np.abs(turn) > 2.5) & (np.abs(shear) < 0.68 * np.abs(turn))
    return kept


def radii(poses: Floats) -> Floats:
    """The radius of the disc with each posed figure's area."""
    return np.abs(_linear_parts(poses)[0])


def turns(poses: Floats) -> Floats:
    """In radians."""
    return np.angle(_linear_parts(poses)[0])


def steeper(poses: Floats) -> tuple[Floats, Bools]:
    """Each pose tilted further the way that it leans, and which of them do lean."""
    turn, shear = _linear_parts(poses)
    more, tilts = FURTHER * np.exp(1j * np.angle(shear / turn)), np.tile(np.eye(3), (len(poses), 1, 1))
    tilts[:, :2, :2] += np.array([[more.real, more.imag], [more.imag, -more.real]]).transpose(2, 0, 1)
    return poses @ tilts, np.abs(shear) > LEANING * np.abs(turn)


def boxes(hulls: Floats, poses: Floats) -> Floats:
    """(n, 4) x, y, width and height around each posed hull."""
    corners = project(poses, hulls)
    low = corners.min(axis=1)
    return np.hstack([low, corners.max(axis=1) - low])


def pose_evidence(views: Ints, poses: Floats, templates: Templates) -> Floats:
    turn, shear = np.abs(_linear_parts(poses))
    # Beyond these sizes, all scales are alike.
    size, enlargement = np.minimum(turn, 60), np.clip(turn / templates.frames[views, 0, 0], 0.3, 2)
    perspective = np.hypot(poses[:, 2, 0], poses[:, 2, 1])
    sizes = np.log([size, np.clip(turn, 60, 200), enlargement])
    return np.column_stack([*sizes, shear / turn, perspective, templates.cropped[views]])


def shape_evidence(views: Ints, fits: Floats, clarity: Floats, templates: Templates) -> Floats:
    beyond_chance = np.maximum(np.array([fits, clarity]) - CHANCE_FIT, 0)
    return np.column_stack([fits, *beyond_chance * templates.intricacies[views]])


class Support:
    """What the engines said of a place."""

    def __init__(self, hypotheses: Hypotheses, templates: Templates) -> None:
        self._boxes = np.array([hypothesis.box for hypothesis in hypotheses], np.float64).reshape(-1, 4)
        self._objects = np.array(
            [templates.number_of(hypothesis.object) for hypothesis in hypotheses], np.int64
        )
        self._engines = np.array([hypothesis.engine == "grouping" for hypothesis in hypotheses], np.int64)
        self._scores = np.array([hypothesis.score for hypothesis in hypotheses], np.float64)
        if not np.isfinite(self._boxes).all():
            raise InputError("a hypothesis's box must be finite")

    def add(self, objects: Ints, places: Floats, scores: Floats) -> None:
        """Count these as matching's too."""
        self._objects, self._boxes = np.append(self._objects, objects), np.vstack([self._boxes, places])
        self._engines, self._scores = (
            np.append(self._engines, np.zeros_like(objects)),
            np.append(self._scores, scores),
        )

    def __call__(self, objects: Ints, places: Floats) -> Floats:
        """(n, SUPPORT) for these objects in these boxes."""
        return _support(objects, places, self._objects, self._boxes, self._engines, self._scores)


@kernel
def _support(
    objects: Ints, places: Floats, claimed: Ints, claims: Floats, engines: Ints, scores: Floats
) -> Floats:
    out = np.zeros((len(objects), 6))
    for i in range(len(objects)):
        x, y, width, height = places[i]
        for j in range(len(claimed)):
            across = min(x + width, claims[j, 0] + claims[j, 2]) - max(x, claims[j, 0])
            down = min(y + height, claims[j, 1] + claims[j, 3]) - max(y, claims[j, 1])
            if across <= 0 or down <= 0:
                continue
            overlap = across * down / (width * height + claims[j, 2] * claims[j, 3] - across * down)
            score, engine = scores[j] * min(1.0, max(0.0, (overlap - 0.25) / 0.35)), engines[j]
            if claimed[j] == objects[i]:
                out[i, 2 * engine] = max(out[i, 2 * engine], score)
                out[i, 2 * engine + 1] = max(out[i, 2 * engine + 1], overlap)
            else:
                out[i, 4 + engine] = max(out[i, 4 + engine], score)
    return out


def _linear_parts(poses: Floats) -> tuple[Array, Array]:
    """Near the figure's centre, a pose takes z to turn * z + shear * conj(z)."""
    local = poses[:, :2, :2] - poses[:, :2, 2:] * poses[:, 2:, :2]
    a, b, c, d = local.reshape(-1, 4).T
    return ((a + d) + 1j * (c - b)) / 2, ((a - d) + 1j * (c + b)) / 2
