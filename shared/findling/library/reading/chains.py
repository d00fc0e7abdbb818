"""Where lines may be: chains of blots of like height, in any direction, dark or light, at every scale."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.halvings import Halvings
from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.geometry import rotation, scaling, translation

HEIGHTS = 6, 36  # Pixels, at each halving. Dots and segments that are apart at one run together at the next.
STROKE = 17  # Pixels. What is wider is paper.
FAINTEST = 14  # Grey levels between ink and paper.
INKED = 0.45  # The share of the strongest ink nearby from which a pixel is part of a blot.
GAP = 3.0  # In heights, the most between two blots of a chain.
UPRIGHT = 0.1  # The most that a column leans, across over down.
MOST_BLOTS = 20_000  # Of one kind at one halving, the strongest.

_COMPASS = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(16) * math.pi / 8])


class Chain(NamedTuple):
    pose: Floats
    """3x3 into the scene, from where most blots reach from y = 0 to 1, and the first starts at x = 0."""
    length: float
    """In the same units."""
    light: bool
    """Whether the ink is lighter than the paper."""
    blots: int
    promise: float
    """How much it looks like text."""


def find_chains(grey: Halvings) -> list[Chain]:
    """The most promising first. The same line is usually found more than once."""
    chains: list[Chain] = []
    for number in count():
        picture, to_scene = grey.level(number)
        if min(picture.shape) < HEIGHTS[0] + 2:
            break
        smooth = np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.7), np.uint8)
        for light in (False, True):
            blots = _Blots(smooth if light else ~smooth)
            chains += (chain._replace(pose=to_scene @ chain.pose) for chain in blots.chains(light))
    return sorted(chains, key=lambda chain: -chain.promise)


class _Blots:
    def __init__(self, picture: Bytes) -> None:
        square = np.ones((STROKE, STROKE), np.uint8)
        ink = cv2.morphologyEx(picture, cv2.MORPH_TOPHAT, square)
        strongest = cv2.dilate(ink, square)
        inked = (ink > cv2.convertScaleAbs(strongest, alpha=INKED)) & (strongest > FAINTEST)
        contours, _ = cv2.findContours(inked.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        outlines = [contour[:, 0] for contour in contours if _may_be_text(contour)]
        contrasts = np.array([strongest[outline[0, 1], outline[0, 0]] for outline in outlines], np.float64)
        kept = np.argsort(-contrasts, kind="stable")[:MOST_BLOTS]
        corners = [outlines[i][(outlines[i] @ _COMPASS.T).argmax(axis=0)] for i in kept]
        self._contrasts = contrasts[kept]
        self._corners = np.array(corners).reshape(-1, len(_COMPASS), 2) + 0.5 + 0.5 * _COMPASS
        self._middles = (self._corners.min(axis=1) + self._corners.max(axis=1)) / 2
        self._radii = np.linalg.norm(self._corners - self._middles[:, None], axis=2).max(axis=1)

    def chains(self, light: bool) -> Iterator[Chain]:
        chained = np.zeros(len(self._middles), np.bool_)
        for seed in range(len(chained)):
            if chained[seed]:
                continue
            rivals = [self._grown(seed, angle, light) for angle in self._directions(seed)]
            chain, members = max(rivals, key=lambda rival: rival[0].promise)
            chained[members] = True
            # A column of single characters is no line that stands on end.
            is_column = len(members) > 1 and abs(chain.pose[0, 0]) < UPRIGHT * abs(chain.pose[1, 0])
            rows = [self._grown(member, 0.0, light)[0] for member in members] if is_column else []
            for one in (chain, *(row for row in rows if row.blots == 1)):
                if HEIGHTS[0] <= math.hypot(*one.pose[:2, 1]) <= HEIGHTS[1]:
                    yield one

    def _directions(self, seed: int) -> list[float]:
        """Level, towards its nearest neighbour, and along itself if it is a word of touching characters."""
        angles = [0.0]
        offsets = self._middles - self._middles[seed]
        distances = np.hypot(*offsets.T) + 1e6 * (np.arange(len(offsets)) == seed)
        if distances[nearest := distances.argmin()] < 4 * self._radii[seed]:
            angles.append(-math.degrees(math.atan2(*offsets[nearest, ::-1])))
        _, (width, height), turn = cv2.minAreaRect(self._corners[seed].astype(np.float32))
        if max(width, height) > 1.8 * min(width, height) >= 1.8 * HEIGHTS[0]:
            angles.append(-turn if width > height else 90 - turn)
        return angles

    def _grown(self, seed: int, angle: float, light: bool) -> tuple[Chain, Ints]:
        """The chain through a blot. Each round fits the direction to its members, and looks further."""
        members = np.array([seed])
        for _ in range(5):
            known, members = members, self._in_line(members, angle)
            if len(members) == len(known):
                break
            angle = self._refitted(members, angle)
        low, high = self._extents(members, angle)
        left, length = low[:, 0].min(), high[:, 0].max() - low[:, 0].min()
        top, bottom = _median(low[:, 1]), _median(high[:, 1])
        height = bottom - top
        stray = np.minimum(np.abs(low[:, 1] - top), np.abs(high[:, 1] - bottom)) / height
        widths = (high - low)[:, 0] / height
        fill = min(1.0, 1.5 * widths.sum() * height / length)
        tidy = np.exp(-((stray / 0.1) ** 2))
        evidence = np.minimum(widths, 2.5) @ tidy * tidy.mean()
        contrasts = self._contrasts[members]
        evenness = math.exp(-3 * np.abs(contrasts / _median(contrasts) - 1).mean())
        level = 1 + 0.3 * math.cos(math.radians(angle)) ** 2
        promise = evidence * fill * evenness * level * math.sqrt(height * _median(contrasts))
        pose = rotation(angle) @ translation(left, top) @ scaling(height, height)
        return Chain(pose, length / height, light, len(members), promise), members

    def _in_line(self, members: Ints, angle: float) -> Ints:
        """The blots of about the members' height that go on from them without a wide gap."""
        low, high = self._extents(members, angle)
        top, bottom = _median(low[:, 1]), _median(high[:, 1])
        height, middle = bottom - top, (top + bottom) / 2
        near = np.flatnonzero(np.abs(self._middles @ rotation(angle)[:2, 1] - middle) < 0.45 * height)
        starts, ends = self._extents(near, angle)
        heights = (ends - starts)[:, 1] / height
        contrasts = self._contrasts[near] / _median(self._contrasts[members])
        alike = (heights > 0.5) & (heights < 1.9) & (contrasts > 0.4) & (contrasts < 2.5)
        order = np.flatnonzero(alike)[np.argsort(starts[alike, 0])]
        gaps = starts[order[1:], 0] - np.maximum.accumulate(ends[order[:-1], 0])
        runs = np.append(0, np.cumsum(gaps > GAP * height))[: len(order)]
        own = (ends[order, 0] > low[:, 0].min()) & (starts[order, 0] < high[:, 0].max())
        return near[order[(runs >= runs[own][0]) & (runs <= runs[own][-1])]] if own.any() else members

    def _refitted(self, members: Ints, angle: float) -> float:
        """By the median slopes of the tops and of the bottoms. Descenders spoil one, so the neater counts."""
        low, high = self._extents(members, angle)
        along, half = (low + high)[:, 0] / 2, (len(members) + 1) // 2
        runs = along[half:] - along[:-half]
        if not runs.size or runs.min() < 1:
            return angle
        slopes = [_median((edge[half:] - edge[:-half]) / runs) for edge in (low[:, 1], high[:, 1])]
        slopes += [np.polyfit(along, (low + high)[:, 1] / 2, 1)[0]]

        def untidiness(slope: float) -> float:
            edges = (edge - slope * along for edge in (low[:, 1], high[:, 1]))
            return float(sum(np.minimum(np.abs(edge - _median(edge)), 2).sum() for edge in edges))

        return angle - math.degrees(math.atan(min(slopes, key=untidiness)))

    def _extents(self, rows: Ints, angle: float) -> tuple[Floats, Floats]:
        """(n, 2) the least and the greatest of each blot, along the direction and down from it."""
        turned = self._corners[rows] @ rotation(angle)[:2, :2]
        return turned.min(axis=1), turned.max(axis=1)


def _may_be_text(contour: Array) -> bool:
    """An outer contour, which is large enough for a character and thin enough for a line."""
    if len(contour) < 2 or cv2.contourArea(contour, oriented=True) > 0:
        return False
    sides = cv2.minAreaRect(contour)[1]
    return max(sides) + 1 >= HEIGHTS[0] and min(sides) < 1.4 * HEIGHTS[1]


def _median(values: Floats) -> float:
    """Many times faster than numpy's, on a handful."""
    ordered = sorted(values.tolist())
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
