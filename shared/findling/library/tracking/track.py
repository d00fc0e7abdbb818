"""One object through time: seen, hidden for a while, or lost."""

import math
from copy import deepcopy
from dataclasses import dataclass, fields
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from findling.library.tracking.anchor import WHOLE, Anchor, is_cut, outline_of
from findling.library.tracking.cells import Frame
from findling.library.tracking.follower import Follower, Sighting
from findling.shared.arrays import Floats
from findling.shared.extent import FEWEST_PIXELS
from findling.shared.geometry import Box, box_overlaps, rotation, translation
from findling.shared.products import Detection

State: TypeAlias = Literal["seen", "hidden", "lost"]

# A sighting's strength is its response against the usual one, times its visible share.
HOLDS = 0.2  # Below this an object is hidden. Lower follows it through more, and onto more occluders.
RETURNS = 0.35  # What it takes to be seen again near the predicted place,
FOUND = 0.55  # and anywhere else.
AROUND = 112  # Cells a side, in which doubles are sought. More meets a fast one in time, and costs more.
DOUBLE = 0.6  # With this share of a track's strength, another thing could be taken for it.
TEACHES, UNCOVERED = 0.35, 0.65  # Nothing is learned from a weaker sighting, or a less visible one.
USUAL = 0.3, 0.55  # The range of the usual response.
LESSON_EVERY = 2  # Frames.
REACH, CROWDED_REACH = 9.0, 1.5  # In cells, of the search about a predicted place.
TREMBLES = 1.0  # In cells. A smaller jerk of the camera is as likely an error of its measure.
AGILITY, CROWDED_AGILITY = 0.06, 0.24  # Seconds in which the velocity follows a change.
COASTS = 1.5  # Seconds for which a hidden object has a predicted box.
GLIDE = 0.6  # Seconds in which its velocity fades.
INSIDE = 0.35  # An object has left when a smaller share of its box is in the frame.
SAME = 0.3  # The overlap from which two boxes are of one object.
DRIFTED = 0.6  # A follower starts again if its own box overlaps a verified one less.
SURE = 0.9  # The score from which a detection moves a track.
BETTER = 0.025  # By this share of a box, one outline holds more of the colours than another.
FADES, UNVERIFIED = 2.0, 0.85  # In these seconds with no verification, a score falls towards this share.


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackedDetection(Detection):
    track: int
    """The same in every frame, from 1."""
    state: State
    """"seen", or "hidden" if the pose is only predicted."""


class Track:
    state: State
    strength: float
    unnamed_for = 0.0
    """Frames since a search last said what it is. Infinite if it may have moved to a look-alike."""
    _is_verified = True
    _touches_copy = False
    _pose: Floats
    _anchor: Anchor
    _first: Anchor
    """The anchor that the follower began with, which has the follower's own box."""
    _sighting: Sighting
    _expected: tuple[Floats, Floats, float]
    """The pose, the velocity and `seen_at`, had it not been seen in this frame."""
    _waited: int

    def __init__(self, number: int, frame: Frame, detection: Detection) -> None:
        self.number, self.object = number, detection.object
        self._time = self.seen_at = frame.time
        self._velocity: Floats = np.zeros(2)
        self._turns = 0
        self._score, self._verified_at = detection.score, frame.time
        self._start(frame, detection, outline_of(detection))

    @property
    def box(self) -> Box:
        return self._anchor.box(self._pose)

    def follow(self, frame: Frame, jerk: Floats, neighbours: list["Track"]) -> None:
        """Look about where its motion leads, and the camera's `jerk`.

        Among others, which may look like it, motion counts for more.
        """
        crowded, self._touches_copy = bool(neighbours), any(one.object == self.object for one in neighbours)
        last, elapsed = self._pose, frame.time - self._time
        if _cells_apart(last, jerked := translation(*jerk) @ last) > TREMBLES:
            self._pose = jerked
        before = self._pose
        self._predict(frame.time)
        sighting = self._follower.look(frame, self._pose, CROWDED_REACH if crowded else REACH)
        if self.state == "seen" and _cells_apart(last, self._pose) > REACH:
            # A screen recording pauses while nothing moves, so a long gap need not be a long way.
            sighting = max(sighting, self._follower.look(frame, last, REACH), key=self._strength)
        if self._strength(sighting) < (HOLDS if self.state == "seen" else RETURNS):
            self.hide()
        else:
            if self.state == "seen" and elapsed > 0:
                measured = (sighting.pose - before)[:2, 2] / elapsed
                trust = -math.expm1(-elapsed / (CROWDED_AGILITY if crowded else AGILITY))
                trust *= min(1.0, self._strength(sighting))
                self._velocity = self._velocity + trust * (measured - self._velocity)
            self._see(frame, sighting)
        self.unnamed_for += 1
        if self._has_left(frame):
            self.state = "lost"

    @property
    def claim(self) -> float:
        """To the place where it is seen: its strength, less if it came there by surprise."""
        return self.strength / (1 + (_cells_apart(self._expected[0], self._pose) / CROWDED_REACH) ** 2)

    def hide(self) -> None:
        """Go by its motion alone in this frame."""
        self._pose, self._velocity, self.seen_at = self._expected
        self.state = "lost" if self._time - self.seen_at > COASTS else "hidden"
        self.strength, self.unnamed_for = 0.0, math.inf

    def sweep(self, frame: Frame, taken: list[Box]) -> None:
        """Look for its learned views in a part of the whole frame, but not where other objects are."""
        self._turns += 1
        sighting = self._follower.sweep(frame, self._pose, self._turns)
        if self._strength(sighting) < RETURNS:
            return
        for _ in range(2):
            sighting = self._follower.look(frame, self._follower.reshaped(frame, sighting.pose), REACH)
        is_free = overlaps([self._anchor.box(sighting.pose)], taken).max(initial=0) < SAME
        if is_free and self._strength(sighting) >= FOUND:
            self._return(frame, sighting)

    def double(self, frame: Frame, taken: list[Box]) -> "Track | None":
        """A track of something nearby that looks just like it, and is not in one of the `taken` boxes."""
        sighting = self._follower.look(frame, self._pose, math.inf, AROUND, taken)
        if self._strength(sighting) < max(FOUND, DOUBLE * self.strength):
            return None
        double = deepcopy(self)
        double._return(frame, sighting)
        return double

    def learn(self, frame: Frame) -> None:
        """Learn the object's present looks, unless something may be in front of it."""
        self._waited += 1
        if self._waited >= LESSON_EVERY and self.strength >= TEACHES and self._sighting.visible >= UNCOVERED:
            self._follower.learn(frame, self._pose)
            self._waited = 0

    def verified(self, frame: Frame, detection: Detection | None) -> None:
        """Take in what verification made of its pose. When that stops being sure, its name is in doubt."""
        was_verified, self._is_verified = self._is_verified, bool(detection and detection.score >= SURE)
        if was_verified and not self._is_verified:
            self.unnamed_for = math.inf
        if detection:
            self.correct(frame, detection)

    def correct(self, frame: Frame, detection: Detection) -> None:
        """Take the pose of a detection at its place, if that is the better one.

        A view that the object has turned away from is still verified, but with a box that is off. So the
        detection must be whole, or hold more of the object's colours.
        """
        self._score, self._verified_at = max(self._score, detection.score), frame.time
        ours = self._anchor.outline_at(self._pose)
        theirs = outline_of(detection, ours)
        colour_within = partial(self._follower.colour_within, frame, self._pose)
        gain = colour_within(theirs) - colour_within(ours)
        better = gain >= (-BETTER if detection.visible >= WHOLE else BETTER) and not is_cut(detection)
        entering = is_cut(self._anchor.detection) and detection.visible > self._anchor.detection.visible
        if detection.score < SURE or not (better or entering):
            return
        followed = self._first.box(self._pose).clipped(*frame.size)
        if not entering and overlaps([followed], [detection.box])[0, 0] >= DRIFTED:
            self._anchor = Anchor(detection, self._pose, theirs)
        else:
            self._start(frame, detection, theirs)

    def renew(self, frame: Frame, detection: Detection) -> None:
        """Go on from a detection elsewhere, if that is sure or looks like the learned views."""
        there = translation(*np.subtract(detection.box.center, self.box.center)) @ self._pose
        sighting = self._follower.look(frame, there, CROWDED_REACH)
        if self._strength(sighting) >= RETURNS:
            self._return(frame, sighting)
            self.correct(frame, detection)
        elif detection.score >= SURE:
            self._velocity = np.zeros(2)
            self._start(frame, detection, outline_of(detection))

    def report(self) -> TrackedDetection:
        if self.state == "seen":
            shown, sureness = self._sighting.shown, 1 - 0.5 * math.exp(-6 * max(self.strength - HOLDS, 0))
        else:
            shown, sureness = None, 0.5 * math.exp(-2 * (self._time - self.seen_at) / COASTS)
        vouched = UNVERIFIED + (1 - UNVERIFIED) * math.exp((self._verified_at - self._time) / FADES)
        moved = self._anchor.moved(self._pose, shown, self._score * vouched * sureness)
        parts = {field.name: getattr(moved, field.name) for field in fields(Detection)}
        return TrackedDetection(**parts, track=self.number, state=self.state)

    def _predict(self, time: float) -> None:
        elapsed = time - self._time
        if self.state == "hidden":
            self._velocity = self._velocity * math.exp(-elapsed / GLIDE)
        self._pose = translation(*self._velocity * elapsed) @ self._pose
        self._time = time
        self._expected = self._pose, self._velocity, self.seen_at

    def _has_left(self, frame: Frame) -> bool:
        """Whether it is out of the frame, or too far away to be seen."""
        whole, inside = (box.width * box.height for box in (self.box, self.box.clipped(*frame.size)))
        return inside < max(INSIDE * min(whole, math.prod(frame.size)), FEWEST_PIXELS / 2)

    def _start(self, frame: Frame, detection: Detection, outline: Floats) -> None:
        self._follower = Follower(frame, rotation(detection.angle), outline)
        self._pose = self._follower.first_pose
        self._first = self._anchor = Anchor(detection, self._pose, outline)
        self._sighting = self._follower.look(frame, self._pose, REACH)
        self._expected = self._pose, self._velocity, frame.time
        self._usual, self._waited = USUAL[1], 0
        self.state, self.strength, self._time, self.seen_at = "seen", 1.0, frame.time, frame.time

    def _return(self, frame: Frame, sighting: Sighting) -> None:
        self._velocity, self.unnamed_for, self._is_verified = np.zeros(2), math.inf, True
        self._see(frame, sighting)
        self._expected = self._pose, self._velocity, frame.time

    def _see(self, frame: Frame, sighting: Sighting) -> None:
        self.state, self.strength, self._sighting = "seen", self._strength(sighting), sighting
        self._time = self.seen_at = frame.time
        self._pose = sighting.pose
        if sighting.visible >= UNCOVERED:
            self._pose = self._follower.reshaped(frame, sighting.pose)
            if not self._touches_copy:  # Else their colours have one silhouette.
                self._pose = self._follower.recentred(frame, self._pose)
            self._usual = float(np.clip(self._usual + 0.1 * (sighting.response - self._usual), *USUAL))

    def _strength(self, sighting: Sighting) -> float:
        return sighting.response / self._usual * sighting.visible


def _cells_apart(pose: Floats, other: Floats) -> float:
    return math.hypot(*np.linalg.solve(pose, other[:, 2])[:2])


def overlaps(first: list[Box], second: list[Box]) -> Floats:
    return box_overlaps(np.array(first).reshape(-1, 4), np.array(second).reshape(-1, 4))
