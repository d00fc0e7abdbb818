"""Wariness of things that the catalog does not know.

Among many objects, a red cup goes to a better fit than the tomato's. A tomato that is alone in its catalog
has no such rival, and the judges take any round red thing for it. So its loose fits are judged once more, by
a network that was fitted on lone objects among other things.
"""

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.networks import Network
from findling.verification.candidates import Candidates
from findling.verification.competition import CONTEST
from findling.verification.rounds import JUDGED
from findling.verification.templates import Templates

LONE = (*JUDGED, *CONTEST, "views", "log-odds after the contest")
LOOSE = (0.5, 0.75), (1.0, 0.0)  # At these closenesses, the network has this much of the say.
MOST_WARY = 4.0  # In log-odds. More loses more unseen sides of new kinds of object, and hardly any strangers.


def lone_evidence(judged: Floats, winners: Candidates, odds: Floats, templates: Templates) -> Floats:
    """(n, LONE) from the winners' evidence in the last round, and their log-odds after the contest."""
    views = np.bincount(templates.objects)[templates.objects[winners.views]]
    return np.column_stack([judged, winners.evidence, np.log(views), odds])


def wariness(evidence: Floats, fits: Floats, network: Network) -> Floats:
    """What is taken from each winner's log-odds. Nothing is added: it would lift mirror images too."""
    taken: Floats = np.interp(fits, *LOOSE) * np.clip(evidence[:, -1] - network.odds(evidence), 0, MOST_WARY)
    return taken


def kept_share(odds: Floats, taken: Floats) -> Floats:
    """Of a probability, when so much is taken from its log-odds."""
    share: Floats = np.exp(np.logaddexp(0, -odds) - np.logaddexp(0, taken - odds))
    return share
