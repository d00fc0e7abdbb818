"""What spoke for and against a candidate, found by asking its judge about other evidence.

A measure's weight is its Shapley value: what it adds to the log-odds, on
average, as the measures change one by one from a reference's to the candidate's. The references are a perfect
copy and some chance fits, mixed so that their log-odds are 0 on average. The weights then add up to the
candidate's own log-odds.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.fates import Clue
from findling.verification.judges import AGAINST, EITHER, FOR
from findling.verification.wordings import CAVEATS, wording_of

Odds: TypeAlias = Callable[[Floats], Floats]

EACH_WAY = 3  # The most clues for a candidate, and the most against it.
SLIGHT = 0.3  # Log-odds that are not worth a word.
ORDERS = 12  # In which the measures change, for each kind of reference. More give steadier weights.


def judged_clues(odds: Odds, senses: Mapping[str, int], evidence: Floats, chance: Floats) -> list[Clue]:
    """`senses` has each measure as FOR, AGAINST or EITHER. `chance` is the evidence of some wrong fits."""
    perfect = _perfect(senses, evidence)
    # What only describes the view, or could only be a caveat, is the candidate's own in a chance fit too.
    kept = [wording_of(name).topic in CAVEATS or sense == EITHER for name, sense in senses.items()]
    if not len(chance):
        chance = np.where(np.array(list(senses.values())) == FOR, 0, evidence)[None]
    wrong = np.where(kept, evidence, chance[np.arange(ORDERS) * len(chance) // ORDERS])
    high, low = max(odds(perfect[None])[0], 1), min(odds(wrong).mean(), -1)
    lacks, has = _shapley(odds, evidence, np.tile(perfect, (ORDERS, 1))), _shapley(odds, evidence, wrong)
    weights = (high * has - low * lacks) / (high - low)
    return list(_by_topic(list(senses), evidence, weights))


def contest_clues(odds: Odds, names: Sequence[str], evidence: Floats) -> list[Clue]:
    """What it changes that the candidate does not have the scene to itself."""
    alone = _perfect(dict.fromkeys(names, EITHER), evidence)
    return list(_by_topic(names, evidence, _shapley(odds, evidence, alone[None])))


def weightiest(clues: Sequence[Clue]) -> tuple[Clue, ...]:
    ranked = sorted(clues, key=lambda clue: -clue.weight)
    best = (clue for clue in ranked[:EACH_WAY] if clue.weight >= SLIGHT)
    return *best, *(clue for clue in ranked[-EACH_WAY:] if clue.weight <= -SLIGHT)


def _perfect(senses: Mapping[str, int], evidence: Floats) -> Floats:
    values = [
        {FOR: 1, AGAINST: 0}.get(sense, own) if (given := wording_of(name).perfect) is None else given
        for (name, sense), own in zip(senses.items(), evidence, strict=True)
    ]
    return np.array(values, np.float64)


def _shapley(odds: Odds, evidence: Floats, references: Floats) -> Floats:
    """From one random order of the measures for each reference. The orders are the same every time."""
    count = len(evidence)
    turns = np.random.default_rng(0).random(references.shape).argsort(axis=1)
    paths = np.where(turns[:, None] < np.arange(count + 1)[:, None], evidence, references[:, None])
    gains = np.diff(odds(paths.reshape(-1, count)).reshape(len(references), -1), axis=1)
    weights: Floats = np.take_along_axis(gains, turns, axis=1).mean(axis=0)
    return weights


def _by_topic(names: Sequence[str], values: Floats, weights: Floats) -> Iterator[Clue]:
    """Each topic's whole weight, in the words of the measure that adds most to it."""
    wordings = list(map(wording_of, names))
    for topic in dict.fromkeys(wording.topic for wording in wordings):
        columns = [column for column, wording in enumerate(wordings) if wording.topic == topic]
        total = float(weights[columns].sum())
        spoken = sorted((c for c in columns if wordings[c].words), key=lambda c: -total * weights[c])
        if spoken and (total < 0 or topic not in CAVEATS):
            wording, value = wordings[spoken[0]], float(values[spoken[0]])
            words = wording.words.format(wording.shown(value), only="only " * (total < 0))
            yield Clue(names[spoken[0]], value, wording.none if wording.none and not value else words, total)
