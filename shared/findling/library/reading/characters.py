"""Each glyph of a fit against its look-alikes, and how sure the winner is."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.reading.fitting import Fit, correlation
from findling.library.reading.glyphs import Glyph
from findling.shared.arrays import Floats

RIVALS, SLACK = 6, 2  # The glyphs that are compared in a place, and the columns by which they may be off it.
DAMPING = 0.05  # Against a glyph's small shifts and changes of blur, as a share of the evidence for them.
# A rival whose error is greater by this share of the least one is e times less likely. No error counts as
# less than `GRAIN` of the glyph's energy, since a picture's pixels tell no more.
CONTRAST, GRAIN = 0.12, 0.004
KINDRED = 1.0  # The log-odds for a digit beside digits, or a letter beside letters of its case.
RULED_OUT = 6.0  # Against a glyph that is not wanted. More reads a worn 0 as 0, and also a plain O.
LIKE, LIKE_SPREAD = 0.72, 0.045  # The correlation at which a glyph is as likely right as wrong.
# So it is with this many times its line's usual misfit, plus this much: it may have no glyph at all.
ALIEN = 3.5, 0.035
STRAY = 0.75  # A small mark with less is not read.


class Character(NamedTuple):
    glyph: Glyph
    place: float
    """Of its middle, along the line."""
    drop: float
    """How far below its usual place it sits."""
    likeness: float
    score: float
    rival: tuple[Glyph, float] | None
    """The likeliest glyph of another text, and its score."""


def characters_of(fit: Fit) -> list[Character]:
    residue = np.pad(fit.strip - fit.rendering, ((0, 0), (SLACK, SLACK)))
    contests = [_contest(fit, index, residue) for index in range(len(fit.places))]
    kinds = ["", *(_kind(contest[0].glyph.text) for contest in contests), ""]
    read = [_winner(contest, kinds[i], kinds[i + 2]) for i, contest in enumerate(contests)]
    read = [one for one in read if one.likeness >= STRAY or one.glyph.box.height > 0.5]
    return _against_their_line(_trimmed(read))


def _against_their_line(read: list[Character]) -> list[Character]:
    """With lower scores for those that fit far worse than the others."""
    misfits = [1 - min(one.likeness, 1) for one in read]
    alien = ALIEN[0] * float(np.quantile(misfits or [0], 0.3)) + ALIEN[1]
    shares = (1 / (1 + (misfit / alien) ** 4) for misfit in misfits)
    return [
        one._replace(score=share * one.score, rival=one.rival and (one.rival[0], share * one.rival[1]))
        for one, share in zip(read, shares, strict=True)
    ]


def _trimmed(read: list[Character]) -> list[Character]:
    """Less the glyphs at either end that fit far worse than the good ones, and marks that stand off."""
    good = float(np.quantile([one.likeness for one in read], 0.7)) if read else 1.0
    least = good - min(0.12 + (1 - good), 0.25)
    for _ in range(2):
        while read and (read[-1].likeness < least or _stands_off(read)):
            read.pop()
        read.reverse()
    return read


def _stands_off(read: list[Character]) -> bool:
    """Whether the last is a speck, or a bar such as a label's edge, that is far from the one before."""
    last, before = read[-1], read[max(-2, -len(read))]
    gap = abs(last.place - before.place) - (last.glyph.box.width + before.glyph.box.width) / 2
    is_slight = last.glyph.box.width * last.glyph.box.height < 0.2 and not last.glyph.text.isdigit()
    return is_slight and gap > 0.55 and last.likeness < 0.97


def _contest(fit: Fit, index: int, residue: Floats) -> list[Character]:
    """The glyphs that may be in one place, best first. Their scores are log-likelihoods so far."""
    type, resolution = fit.type, fit.type.print.resolution
    own, column, drop = (int(part[index]) for part in fit.setting[:3])
    width, first = type.inks.shape[2], max(column - SLACK, 0)
    alone = np.roll(residue[:, column : column + width + 2 * SLACK], -drop, axis=0)
    alone[:, SLACK:-SLACK] += type.inks[own]
    gains = fit.setting.gains[first : column + SLACK + 1]
    entrants = []
    for number in {own, *np.argsort(-gains.max(axis=0))[:RIVALS].tolist()}:
        start = column if number == own else first + int(gains[:, number].argmax())
        window = alone[:, start - column + SLACK :][:, :width]
        gain, likeness, (right, down) = _aligned(window, type.inks[number])
        glyph = type.alphabet.glyphs[number]
        entrants.append(
            Character(glyph, (start + right) / resolution, (drop + down) / resolution, likeness, gain, None)
        )
    entrants.sort(key=lambda entrant: -entrant.score)
    energy = float(type.energies[own])
    error = energy * (1 - min(entrants[0].likeness, 1) ** 2 + GRAIN)
    return [one._replace(score=(one.score - entrants[0].score) / (CONTRAST * error)) for one in entrants]


def _aligned(window: Floats, ink: Floats) -> tuple[float, float, tuple[float, float]]:
    """A glyph's gain, its correlation and its shift, given a little freedom (Simard's tangent distance)."""
    across, down = (cv2.Sobel(ink, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    tangents = np.array([across, down, 0.5 * cv2.Laplacian(ink, -1), 0.2 * ink]).reshape(4, -1)
    normal = tangents @ tangents.T
    weights = np.linalg.solve(
        normal + DAMPING * np.diag(normal.diagonal()) + 1e-6 * np.eye(4), tangents @ (window - ink).ravel()
    )
    fitted = ink + (np.clip(weights, -1.2, 1.2).astype(np.float32) @ tangents).reshape(ink.shape)
    x, y, width, height = cv2.boundingRect((ink > 0.15 * ink.max()).view(np.uint8))
    aside = max(2, height // 4)  # The stem of an unknown glyph must not pass for a bar.
    box = np.s_[max(y - 2, 0) : y + height + 2, max(x - aside, 0) : x + width + aside]
    gain = float(np.vdot(2 * window - fitted, fitted))
    return gain, correlation(window[box], fitted[box]), (-float(weights[0]), -float(weights[1]))


def _winner(contest: list[Character], before: str, after: str) -> Character:
    """The likeliest, where neighbours break near ties. Of the views of one text, the best counts."""
    chances: dict[str, tuple[float, Character]] = {}
    for one in contest:
        kind = _kind(one.glyph.text)
        kin = (kind == before) + (kind == after) if kind else 0
        prior = KINDRED * kin / 2 - RULED_OUT * (not one.glyph.wanted)
        chances.setdefault(one.glyph.text, (math.exp(one.score + prior), one))
    (chance, best), *others = sorted(chances.values(), key=lambda pair: -pair[0])
    total = sum(chance for chance, _ in chances.values()) * (
        1 + math.exp((LIKE - best.likeness) / LIKE_SPREAD)
    )
    rival = (others[0][1].glyph, others[0][0] / total) if others else None
    return best._replace(score=chance / total, rival=rival)


def _kind(text: str) -> str:
    return "digit" if text.isdigit() else "upper" if text.isupper() else "lower" if text.islower() else ""
