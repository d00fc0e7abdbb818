"""All the tracks of one video, and when the stages are asked about them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeAlias

import numpy as np

from findling.library.tracking.anchor import is_cut
from findling.library.tracking.cells import Frame
from findling.library.tracking.track import SAME, Track, TrackedDetection, overlaps
from findling.shared.arrays import Floats
from findling.shared.geometry import Box, translation
from findling.shared.products import Detection, Detections, Mask, Scene

Search: TypeAlias = Callable[[Scene], Detections]
Verify: TypeAlias = Callable[[Scene, Sequence[Detection]], Detections]

VERIFY_EVERY = 6  # Frames, for each track that is seen.
MARGIN = 0.4  # Of a box's longer side, around it in the crop that is verified.
MERGED = 0.6  # The overlap from which two tracks follow one thing.
MISSED = 5.0  # Seconds for which searches are more frequent after an object was last seen.
STRAYS = 4.0  # In its own sizes, how far a hidden object can be from its predicted place. Further is a copy.
REMEMBERED = 16  # Lost tracks, the latest. Each keeps about 3 MB.


class Tracks:
    def __init__(self, search: Search, verify: Verify, search_every: int, most: int | None) -> None:
        self._search, self._verify, self._search_every, self._most = search, verify, search_every, most
        self._tracks: list[Track] = []
        self._numbers = count(1)
        self._frames, self._searched = 0, -math.inf

    def start(self, frame: Frame, detection: Detection) -> None:
        self._tracks.append(Track(next(self._numbers), frame, detection))
        self._searched = self._frames

    def advance(self, frame: Frame) -> None:
        """Bring every track to this frame."""
        present = self._in("seen", "hidden")
        for track, shared in zip(present, _mutual(present), strict=True):
            track.follow(frame, crowded=shared.any())
        self._part_merged()
        if self._search_is_due(frame):
            self._searched = self._frames
            self._assign(frame, self._search(Scene(frame.pixels)))
        else:
            self._verify_some(frame)
            if missing := self._in("hidden") + self._returnable():
                missing[self._frames % len(missing)].sweep(frame, [track.box for track in self._in("seen")])
        for track in self._in("seen"):
            track.learn(frame)
        for track in sorted(self._in("lost"), key=lambda track: -track.seen_at)[REMEMBERED:]:
            self._tracks.remove(track)
        self._frames += 1

    def report(self) -> tuple[TrackedDetection, ...]:
        """Best first."""
        return tuple(sorted((track.report() for track in self._in("seen", "hidden")), key=lambda d: -d.score))

    def _in(self, *states: str) -> list[Track]:
        return [track for track in self._tracks if track.state in states]

    @property
    def _is_full(self) -> bool:
        return len(self._in("seen", "hidden")) == self._most

    def _returnable(self) -> list[Track]:
        return [] if self._is_full else self._in("lost")

    def _search_is_due(self, frame: Frame) -> bool:
        seen = len(self._in("seen"))
        missed = any(frame.time - track.seen_at < MISSED for track in self._in("hidden", "lost"))
        pause = math.ceil(self._search_every / 3) if missed or not seen else self._search_every
        return seen != self._most and self._frames - self._searched >= pause

    def _part_merged(self) -> None:
        """Of two tracks in one place, the weaker is behind the other."""
        seen = self._in("seen")
        for first, second in zip(*np.nonzero(np.triu(_mutual(seen)) > MERGED), strict=True):
            min(seen[first], seen[second], key=lambda track: track.claim).hide()

    def _verify_some(self, frame: Frame) -> None:
        for track in self._in("seen"):
            if (self._frames + track.number) % VERIFY_EVERY == 0:
                found = _verified_near(frame, track.report(), self._verify)
                own = (d for d in found if d.object == track.object)
                if detection := next((d for d in own if overlaps([d.box], [track.box])[0, 0] > SAME), None):
                    track.correct(frame, detection)

    def _assign(self, frame: Frame, detections: Detections) -> None:
        """Each detection confirms a track that is seen there, or else renews one, or else starts one."""
        seen = self._in("seen")
        shared = overlaps([detection.box for detection in detections], [track.box for track in seen])
        owners = set()
        for detection, row in zip(detections, shared, strict=True):
            own = row * [track.object == detection.object and track not in owners for track in seen]
            if own.max(initial=0) >= SAME:
                owners.add(owner := seen[own.argmax()])
                owner.correct(frame, detection)
            elif row.max(initial=0) < MERGED:
                self._renew_or_start(frame, detection)

    def _renew_or_start(self, frame: Frame, detection: Detection) -> None:
        def distance(track: Track) -> float:
            return math.dist(track.box.center, detection.center) / max(track.box[2:])

        hidden = [track for track in self._in("hidden") if distance(track) < STRAYS or self._is_full]
        for missing in (hidden, self._returnable()):
            if own := [track for track in missing if track.object == detection.object]:
                min(own, key=distance).renew(frame, detection)
                return
        if not self._is_full:
            self.start(frame, detection)


def _mutual(tracks: list[Track]) -> Floats:
    """How much each overlaps each other."""
    boxes = [track.box for track in tracks]
    return overlaps(boxes, boxes) * (1 - np.eye(len(tracks)))


def _verified_near(frame: Frame, prior: Detection, verify: Verify) -> list[Detection]:
    """What verification makes of a pose. It is shown only a crop, so the frame's size costs nothing."""
    x, y, width, height = prior.box
    margin = MARGIN * max(width, height)
    crop = Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin).clipped(*frame.size)
    left, top, width, height = map(int, crop)
    scene = Scene(np.ascontiguousarray(frame.pixels[top : top + height, left : left + width]))
    found = verify(scene, [_shifted(prior, -left, -top)])
    if any(map(is_cut, found)):  # It has outgrown its box, as an object does that comes into the frame.
        return list(verify(Scene(frame.pixels), [prior]))
    return [_uncropped(detection, left, top, frame.size) for detection in found]


def _shifted(detection: Detection, x: int, y: int) -> Detection:
    box, center = detection.box, (detection.center[0] + x, detection.center[1] + y)
    transform = translation(x, y) @ detection.transform
    return replace(detection, box=Box(box.x + x, box.y + y, *box[2:]), center=center, transform=transform)


def _uncropped(detection: Detection, left: int, top: int, size: tuple[int, int]) -> Detection:
    def placed(mask: Mask) -> Mask:
        return Mask(mask.left + left, mask.top + top, mask.patch, size)

    silhouette = detection.silhouette and placed(detection.silhouette)
    return replace(_shifted(detection, left, top), mask=placed(detection.mask), silhouette=silhouette)
