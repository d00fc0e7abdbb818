"""All the tracks of one video, and when the stages are asked about them."""

import math
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from findling.library.tracking.camera import Camera
from findling.library.tracking.cells import Frame
from findling.library.tracking.crops import Search, Verify, found_near, verified_near
from findling.library.tracking.track import SAME, SURE, Track, TrackedDetection, overlaps
from findling.shared.arrays import Floats
from findling.shared.products import Detection, Detections, Scene

VERIFY_EVERY = 6  # Frames, for each track that is seen.
DECOYS = 3  # For each track, the nearest. Each costs about as much time as a track.
MERGED = 0.6  # The overlap from which two tracks follow one thing.
MISSED = 5.0  # Seconds for which searches are more frequent after an object was last seen.
STRAYS = 4.0  # In its own sizes, how far a hidden object can be from its predicted place. Further is a copy.
REMEMBERED = 16  # Lost tracks, the latest. Each keeps about 3 MB.


class Stages(NamedTuple):
    search: Search
    """For what is wanted."""
    verify: Verify
    identify: Search | None
    """For every object and negative. None if there is just one, so that nothing can be mistaken for it."""


class Tracks:
    def __init__(self, stages: Stages, search_every: int, most: int | None) -> None:
        self._stages, self._search_every, self._most = stages, search_every, most
        self._tracks: list[Track] = []
        self._decoys: list[Track] = []
        """Look-alikes, and copies with no track: followed to keep tracks off them, and never reported."""
        self._camera = Camera()
        self._numbers = count(1)
        self._frames, self._searched = 0, -math.inf

    def begin(self, frame: Frame, marked: Detection) -> None:
        """In place of the first frame's search."""
        self._tracks.append(Track(next(self._numbers), frame, marked))
        self._searched = self._frames
        self._camera.jerk(frame, [])

    def advance(self, frame: Frame) -> None:
        """Bring every track to this frame."""
        present = self._with_decoys("seen", "hidden")
        jerk = self._camera.jerk(frame, [track.box for track in present])
        for track, shared in zip(present, _mutual(present), strict=True):
            track.follow(frame, jerk, list(compress(present, shared)))
        self._part_merged()
        if self._search_is_due(frame):
            self._searched = self._frames
            self._assign(frame, self._stages.search(Scene(frame.pixels)))
        else:
            self._verify_some(frame)
            if missing := self._in("hidden") + self._returnable():
                taken = [track.box for track in self._with_decoys("seen")]
                missing[self._frames % len(missing)].sweep(frame, taken)
        self._identify_some(frame)
        if self._is_full:
            self._look_for_doubles(frame)
        for track in self._with_decoys("seen"):
            track.learn(frame)
        self._forget()
        self._frames += 1

    def report(self) -> tuple[TrackedDetection, ...]:
        """Best first."""
        return tuple(sorted((track.report() for track in self._in("seen", "hidden")), key=lambda d: -d.score))

    def _in(self, *states: str) -> list[Track]:
        return [track for track in self._tracks if track.state in states]

    def _with_decoys(self, *states: str) -> list[Track]:
        return [track for track in self._tracks + self._decoys if track.state in states]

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

    def _forget(self) -> None:
        def distance(decoy: Track) -> float:
            return min(math.dist(decoy.box.center, track.box.center) for track in self._tracks)

        present = [decoy for decoy in self._decoys if decoy.state != "lost"]
        self._decoys = sorted(present, key=distance)[: DECOYS * len(self._tracks)]
        for track in sorted(self._in("lost"), key=lambda track: -track.seen_at)[REMEMBERED:]:
            self._tracks.remove(track)

    def _part_merged(self) -> None:
        """Of two tracks in one place, the weaker is behind the other."""
        seen = self._with_decoys("seen")
        for first, second in zip(*np.nonzero(np.triu(_mutual(seen)) > MERGED), strict=True):
            min(seen[first], seen[second], key=lambda track: track.claim).hide()

    def _verify_some(self, frame: Frame) -> None:
        for track in self._in("seen"):
            if (self._frames + track.number) % VERIFY_EVERY == 0:
                found = verified_near(frame, track.report(), self._stages.verify)
                track.verified(frame, next((d for d in found if _shows(d, track)), None))

    def _identify_some(self, frame: Frame) -> None:
        """Verification knows only a track's own views. In a search, its look-alikes compete with them."""
        for track in self._in("seen"):
            if self._stages.identify and track.unnamed_for >= self._search_every:
                track.unnamed_for = 0
                found = found_near(frame, track.box, self._stages.identify)
                rivals = [
                    d for d in found if d.score >= SURE and not d.ambiguous and _is_at(d, track, MERGED)
                ]
                if rivals and not any(_shows(detection, track) for detection in found):
                    self._give_way(frame, track, rivals[0])

    def _look_for_doubles(self, frame: Frame) -> None:
        """Where copies get no track of their own, one that passes would take a track along."""
        for track in self._in("seen"):
            if (self._frames + track.number) % VERIFY_EVERY == 1:  # A frame after verification.
                taken = [one.box for one in self._with_decoys("seen", "hidden")]
                self._decoys += filter(None, [track.double(frame, taken)])

    def _give_way(self, frame: Frame, track: Track, rival: Detection) -> None:
        """It is behind a rival that was followed to this place, and else has strayed onto one."""
        followed = [one for one in self._with_decoys("seen", "hidden") if _shows(rival, one)]
        if followed:
            track.hide()
            followed[0].renew(frame, rival)
        else:
            track.state = "lost"
            self._decoys.append(Track(0, frame, rival))

    def _assign(self, frame: Frame, detections: Detections) -> None:
        """Each detection confirms a track that is seen there, or else renews one, or else starts one."""
        if not self._is_full:  # A decoy that is wanted gives way to a track.
            self._decoys = [
                one for one in self._decoys if not any(_is_at(d, one, MERGED) for d in detections)
            ]
        seen = self._with_decoys("seen")
        shared = overlaps([detection.box for detection in detections], [track.box for track in seen])
        owners = set()
        for detection, row in zip(detections, shared, strict=True):
            own = row * [track.object == detection.object and track not in owners for track in seen]
            if own.max(initial=0) >= SAME:
                owners.add(owner := seen[own.argmax()])
                owner.correct(frame, detection)
                owner.unnamed_for = 0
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
            self._tracks.append(Track(next(self._numbers), frame, detection))


def _is_at(detection: Detection, track: Track, overlap: float) -> bool:
    return bool(overlaps([detection.box], [track.box])[0, 0] > overlap)


def _shows(detection: Detection, track: Track) -> bool:
    return detection.object == track.object and _is_at(detection, track, SAME)


def _mutual(tracks: list[Track]) -> Floats:
    """How much each overlaps each other."""
    boxes = [track.box for track in tracks]
    return overlaps(boxes, boxes) * (1 - np.eye(len(tracks)))
