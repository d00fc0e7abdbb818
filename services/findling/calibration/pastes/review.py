"""What the trials mean for the user: the findings of the default calibration."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from findling.calibration.pastes.fitting import false_hits, rescored, thresholds
from findling.calibration.pastes.notes import MISSED, Notes, Paste, Stray
from findling.calibration.pastes.scenes import TROUBLES
from findling.shared.arrays import Floats
from findling.shared.calibration import Brief
from findling.shared.findings import (
    Advice,
    Figure,
    Findings,
    Gallery,
    Grid,
    Mark,
    Plot,
    Section,
    Series,
    Table,
)
from findling.shared.scoring import probability

SIZES = (0, 48, 64, 96, 128, 192, 256)  # Pixels.
ANGLES = (-180, -90, 0, 90, 180)
ODDS = np.arange(-4.0, 13.0)
RELIABLE = 0.75  # The recall from which a size is in the domain.
WEAK = 0.6  # An object, or its held-out views, are worth advice below this recall.
HABIT = 2  # So are this many wrong detections of one kind.


def review(brief: Brief, notes: Notes) -> Findings:
    it = _Review(brief, notes)
    sections = it.recall(), it.domain(), it.pose(), it.scores(), it.confusions(), it.vagueness(), it.views()
    return Findings(it.figures(), sections)


class _Review:
    def __init__(self, brief: Brief, notes: Notes) -> None:
        self._brief, self._notes, self._least = brief, notes, thresholds(notes, brief)
        self._fits = {fit.object: fit for fit in sorted(notes.fits)}
        self._pastes = {object: [p for p in notes.pastes if p.object == object] for object in self._fits}
        self._known = [paste for paste in notes.pastes if not paste.held_out]
        self._found = [paste for paste in notes.pastes if self._is_reported(paste)]
        self._dropped = {view.key for view in notes.absentees if view.spare}

    def figures(self) -> tuple[Figure, ...]:
        notes, views = self._notes, len(self._brief.views)
        hits = sum(1 / self._fits[s.object].scenes for s in notes.strays if not s.on and self._is_reported(s))
        low, high = (f"{probability(pick(self._least.values())):.2f}" for pick in (min, max))
        centre, scale, angle = (f"{median(errors):.1f}" if errors else "-" for errors in self._errors())
        return (
            Figure("Objects", str(len(self._fits))),
            Figure("Views in the index", f"{views - len(self._dropped)} of {views}"),
            Figure("Recall of known views", f"{self._share(self._known)} of {len(self._known)} pastes"),
            Figure("Recall of held-out views", self._share(p for p in notes.pastes if p.held_out)),
            Figure("Median pose error", f"{centre} px, {scale}% of scale, {angle} degrees"),
            Figure("Found reliably", self._reliable_sizes()),
            Figure("Threshold", low if low == high else f"{low} to {high}"),
            Figure("False hits a scene", f"{hits:.3f} seen, {self._brief.false_hits:g} accepted"),
            Figure(
                "Backgrounds",
                f"{len(self._brief.backgrounds)} of yours" if self._brief.backgrounds else "generated",
            ),
        )

    def recall(self) -> Section:
        rows, advice = [], []
        for object, pastes in self._pastes.items():
            held_out, indexed = [p for p in pastes if p.held_out], [p for p in pastes if not p.held_out]
            troubles = (self._share(p for p in pastes if p.trouble == trouble) for trouble in TROUBLES)
            rows.append((object, self._share(pastes), *troubles, self._share(held_out)))
            if (self._recall(indexed) or 0) < WEAK:
                remedy = "Give larger, sharper views, with more of what sets it apart."
                advice.append(
                    Advice(f"{object} is found in only {self._share(indexed)} of its pastes.", remedy)
                )
            elif held_out and (self._recall(held_out) or 0) < WEAK:
                problem = f"{object} is found in {self._share(held_out)} of the pastes of its held-out views."
                advice.append(Advice(problem, "Add views from between those that it has."))
        text = (
            "The share of pasted views that were found at the fitted threshold. A held-out view was unknown "
            "to the recogniser, as a new photograph is. Real scenes can be harder in other ways."
        )
        table = Table(("object", "all", *TROUBLES, "held out"), tuple(rows))
        return Section("Expected recall", text, tuple(advice), tables=(table,))

    def domain(self) -> Section:
        shares = tuple(
            tuple(self._recall(turned) for turned in _binned(sized, lambda paste: paste.angle, ANGLES))
            for sized in _binned(self._known, lambda paste: paste.size, SIZES)
        )
        columns = tuple(f"{low} to {high}" for low, high in pairwise(ANGLES))
        rows = tuple(f"< {high}" for high in SIZES[1:])
        grid = Grid("Recall in %, by size and angle", "degrees", "longer side, px", columns, rows, shares)
        octaves = np.log2([paste.scale for paste in self._known])
        edges = np.linspace(octaves.min(), octaves.max() + 1e-6, 9).tolist()
        bins = [some for some in _binned(self._known, lambda p: np.log2(p.scale), edges) if some]
        scales = tuple(median(paste.scale for paste in some) for some in bins)
        line = Series("recall", scales, tuple(100 * (self._recall(some) or 0) for some in bins))
        plot = Plot("Recall by scale", "scale, relative to the view that you gave", "%", (line,))
        text = "Of the views that were not held out. If your objects are too small, move the camera closer."
        return Section("Scale and angle", text, plots=(plot,), grids=(grid,))

    def pose(self) -> Section:
        names = ("Centre", "px"), ("Scale", "%"), ("Angle", "degrees")
        plots = tuple(
            Plot(
                f"{name} error",
                unit,
                "pastes",
                (_histogram(name, errors, _span(errors)),),
                (Mark("median", median(errors)),),
            )
            for (name, unit), errors in zip(names, self._errors(), strict=True)
            if errors
        )
        text = "Of the pastes that were found. The last bar takes in all larger errors."
        return Section("Pose error", text, plots=plots)

    def scores(self) -> Section:
        notes = self._notes
        right = [self._odds(paste) for paste in notes.pastes if paste.odds > MISSED]
        series = _histogram("right", right, ODDS), _histogram("wrong", map(self._odds, notes.strays), ODDS)
        marks = (Mark("lowest threshold", min(self._least.values())),)
        hits = false_hits(notes)
        steps = tuple(np.linspace(-3, 5, 33).tolist())
        rates = tuple(sum(1 / self._fits[h.object].scenes for h in hits if h.odds >= step) for step in steps)
        plots = (
            Plot("Detections by score", "log-odds", "detections", series, marks),
            Plot(
                "False hits on backgrounds",
                "log-odds",
                "for each scene",
                (Series("seen", steps, rates),),
                marks,
            ),
        )
        rows = tuple(
            (object, f"{fit.offset:+.2f}", f"{fit.slope:.2f}", f"{probability(self._least[object]):.2f}")
            for object, fit in self._fits.items()
        )
        text = (
            "An object's log-odds are its offset plus its slope times the shipped ones; 0 is a score of 0.5. "
            "--false-hits moves the thresholds, and --backgrounds fits them to your own scenes."
        )
        table = Table(("object", "offset", "slope", "threshold"), rows)
        return Section("Scores and thresholds", text, plots=plots, tables=(table,))

    def confusions(self) -> Section:
        mistakes = (s for s in self._notes.strays if s.on in self._fits and s.on != s.object)
        pairs = Counter((s.on, s.object) for s in mistakes if self._is_reported(s)).most_common()
        rows = tuple((real, taken, f"{count} of {len(self._pastes[real])}") for (real, taken), count in pairs)
        remedy = "Add views that show where they differ, or make them one object."
        advice = tuple(
            Advice(f"{real} is taken for {taken} in {share} pastes.", remedy)
            for (real, taken, share), (_, count) in zip(rows, pairs, strict=True)
            if count >= HABIT
        )
        text = "Pastes that were reported as another object." if rows else "No object was taken for another."
        tables = (Table(("pasted", "reported", "pastes"), rows),) if rows else ()
        return Section("Objects that are confused", text, advice, tables=tables)

    def vagueness(self) -> Section:
        counts = Counter(stray.object for stray in self._notes.strays if not stray.on and stray.odds >= 0)
        vague = [object for object, count in counts.most_common() if count >= HABIT]
        remedy = "Give views with more detail, or with more of its outline."
        advice = tuple(
            Advice(f"{name} is too unspecific: it was seen {counts[name]} times where nothing is.", remedy)
            for name in vague
        )
        text = "Parts of the backgrounds pass for these objects." if vague else "There are none."
        return Section("Examples that are too unspecific", text, advice, galleries=self._galleries(vague))

    def views(self) -> Section:
        text = (
            "A view leaves the index if it looks like another, and such views' pastes are found as well as "
            "the rest. It stays in the store, and verification still uses it."
        )
        return Section("The chosen views", text, galleries=self._galleries(self._fits))

    def _galleries(self, objects: Iterable[str]) -> tuple[Gallery, ...]:
        def gallery(object: str) -> Gallery:
            keys = [view.key for view in self._brief.views if view.object == object]
            chosen = tuple(key for key in keys if key not in self._dropped)
            return Gallery(f"{object}: {len(chosen)} of {len(keys)} in the index", chosen)

        return tuple(map(gallery, objects))

    def _errors(self) -> list[list[float]]:
        """Of the centre in pixels, the scale in percent and the angle in degrees."""
        errors = np.reshape(
            [(p.center_error, 100 * p.scale_error, p.angle_error) for p in self._found], (-1, 3)
        )
        return [column[~np.isnan(column)].tolist() for column in errors.T]

    def _reliable_sizes(self) -> str:
        bins = _binned(self._known, lambda paste: paste.size, SIZES)
        good = [p.size for some in bins if (self._recall(some) or 0) >= RELIABLE for p in some]
        return f"from {min(good):.0f} to {max(good):.0f} px" if good else "at no size"

    def _odds(self, row: Paste | Stray) -> float:
        return rescored(self._fits[row.object], row.odds)

    def _is_reported(self, row: Paste | Stray) -> bool:
        return self._odds(row) >= self._least[row.object]

    def _recall(self, pastes: Iterable[Paste]) -> float | None:
        found = [self._is_reported(paste) for paste in pastes]
        return sum(found) / len(found) if found else None

    def _share(self, pastes: Iterable[Paste]) -> str:
        return "-" if (recall := self._recall(pastes)) is None else f"{recall:.0%}"


def _binned(
    pastes: Sequence[Paste], by: Callable[[Paste], float], edges: Sequence[float]
) -> list[list[Paste]]:
    return [[paste for paste in pastes if low <= by(paste) < high] for low, high in pairwise(edges)]


def _span(errors: Sequence[float]) -> Floats:
    return np.linspace(0, max(1e-3, float(np.quantile(errors, 0.9))), 16)


def _histogram(name: str, values: Iterable[float], edges: Floats) -> Series:
    """The outer bars take in all that lies beyond them."""
    counts, _ = np.histogram(np.clip(list(values), edges[0], edges[-1]), edges)
    return Series(name, tuple(((edges[:-1] + edges[1:]) / 2).tolist()), tuple(counts.tolist()), "bars")
