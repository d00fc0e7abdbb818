"""What the four modules found, for the user: Table II, and Figures 6, 7 and 11 to 13."""

from collections import Counter
from dataclasses import asdict
from itertools import compress

import numpy as np

from findling.calibration.memori import exploration, invariance, paths
from findling.calibration.memori.segmentation_noise import survived
from findling.calibration.memori.tables import Columns, in_domain, table, where
from findling.shared.arrays import Array, Floats
from findling.shared.calibration import Brief, Record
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
from findling.shared.memori.parameters import Parameters

BARS = 40
MOST_ADVICE = 5  # Of each kind.
CONFUSED = 0.1  # The share of an object's pastes that, if one other object takes them, deserves advice.
FRAGILE = 0.75  # As does an object of whose pastes fewer than this share are found.


def parameters(outcome: Record) -> Parameters:
    return Parameters.of(table(outcome, "views") | table(outcome, "fitted"), {})


def report(brief: Brief, outcome: Record, epsilon: float) -> Findings:
    p, views, pastes = parameters(outcome), table(outcome, "views"), in_domain(outcome, "pastes")
    pastes["right"] = pastes["taken_for"] == pastes["object"]
    pastes["found"] = pastes["right"] & (pastes["d"] <= p.d_g) & (pastes["D"] <= p.D_g)
    right = where(pastes, survived(pastes) | ~survived(pastes).any())
    figures = (
        Figure("Leave-one-out accuracy", f"{views['left_out'].mean():.4f}"),
        Figure("Relevant views", f"{views['relevant'].sum():,} of {len(brief.views):,}"),
        Figure("Errors with only those", f"{(~views['reduced']).sum():,}"),
        Figure("Scales", f"{p.alpha_1:g} to {p.alpha_2:g}"),
        Figure("Segmented views recognised", f"{pastes['right'].mean():.4f} of {len(pastes['d']):,}"),
        Figure("Expected recall", f"{pastes['found'].mean():.1%}"),
        Figure("Median error of scale", f"{np.median(right['E_scale']):.3f}"),
        Figure("Median error of angle", f"{np.degrees(np.median(right['E_angle'])):.1f} degrees"),
    )
    sections = (
        _parameters(p),
        _views(brief, views),
        _domain(outcome["transforms.recognised"].mean(axis=0), epsilon),
        _noise(pastes, right, p),
        _objects(pastes),
        _paths(in_domain(outcome, "paths")["f_b"], p),
        *([_exploration(outcome["scenes.overlaps"].mean(axis=0), p)] if "scenes.overlaps" in outcome else []),
    )
    return Findings(figures, sections)


def _parameters(p: Parameters) -> Section:
    rows = tuple((name, f"{value:.5g}") for name, value in asdict(p).items())
    text = "The parameters of the heuristic rules. A setting in a pipeline file overrules any of them."
    return Section("Parameters", text, tables=(Table(("Parameter", "Value"), rows),))


def _views(brief: Brief, views: Columns) -> Section:
    rows, galleries = [], []
    for name in np.unique(views["object"]).tolist():
        own = where(views, views["object"] == name)
        closest = own["d_w"].argmin()
        rival = "none" if own["rival"][closest] == name else f"{own['rival'][closest]}"
        a, a_reduced = (f"{own[column].mean():.4f}" for column in ("left_out", "replaced"))
        rows.append((name, str(len(own["d_w"])), str(own["relevant"].sum()), a, a_reduced, rival))
        chosen = compress(brief.views, (views["object"] == name) & views["relevant"])
        galleries.append(Gallery(name, tuple(view.key for view in chosen)))
    return Section(
        "Relevant views",
        "The fewest views that stand for each object; the trials below use these. a is the accuracy with "
        "each view left out in turn, and a' that with the relevant views in place of all.",
        tables=(Table(("Object", "Views", "Relevant", "a", "a'", "Nearest other object"), tuple(rows)),),
        galleries=tuple(galleries),
    )


def _domain(rho: Floats, epsilon: float) -> Section:
    columns, rows = tuple(map(str, invariance.ANGLES)), tuple(f"{scale:g}" for scale in invariance.SCALES)
    shares, inside = tuple(map(tuple, rho.tolist())), invariance.omega(rho, epsilon).sum()
    return Section(
        "Scale and angle",
        f"The share of the relevant views that are recognised after each transform. {inside} of the "
        f"{rho.size} make the domain of invariance. Segmentation may raise its least scale.",
        grids=(Grid("Recognition rate", "Angle, degrees", "Scale", columns, rows, shares),),
    )


def _noise(pastes: Columns, right: Columns, p: Parameters) -> Section:
    return Section(
        "Segmentation noise",
        "Each relevant view was pasted on backgrounds, and cut out again along the borders of the regions. "
        "Each parameter is a percentile of one of these distributions. All but that of L leave out the "
        "pastes that came out badly.",
        plots=(
            _histogram("Pixels added", "Percent of the object", right["added"], tau=p.tau),
            _histogram("Pixels subtracted", "Percent of the object", right["subtracted"], tau=p.tau),
            _histogram("Regions of an object", "Regions", pastes["regions"], L=p.L),
            _histogram("Distance without shape", "d", right["d"], d_o=p.d_o, d_g=p.d_g),
            _histogram("Distance with shape", "D", right["D"], D_g=p.D_g),
            _histogram("Error of scale", "Scale", right["E_scale"]),
            _histogram("Error of angle", "Radians", right["E_angle"]),
        ),
    )


def _objects(pastes: Columns) -> Section:
    rows, confused, fragile = [], [], []
    for name in np.unique(pastes["object"]).tolist():
        own = where(pastes, pastes["object"] == name)
        rivals = Counter(own["taken_for"][~own["right"]].tolist()).most_common(1)
        (rival, count), found = rivals[0] if rivals else ("", 0), own["found"].mean()
        rows.append((found, name, f"{found:.0%}", rival))
        if (share := count / len(own["d"])) >= CONFUSED:
            problem = f"{name} is taken for {rival} in {share:.0%} of its trials."
            confused.append(Advice(problem, "Give views that show how they differ, or make them one object."))
        elif found < FRAGILE:
            problem = f"{name} is too unspecific once segmented: {found:.0%} of its trials would be found."
            fragile.append(
                Advice(problem, "Give larger views with a clean mask, or use the default recogniser.")
            )
    return Section(
        "Objects",
        "The share of each object's pastes that make a right object hypothesis, the weakest first.",
        advice=(*confused[:MOST_ADVICE], *fragile[:MOST_ADVICE]),
        tables=(Table(("Object", "Found", "Most often taken for"), tuple(row[1:] for row in sorted(rows))),),
    )


def _paths(f_b: Floats, p: Parameters) -> Section:
    return Section(
        "Paths to an object",
        "How much worse than its best so far a group gets while it grows into an object, and for how long.",
        plots=(
            _histogram("Worsening", "f_b", f_b, f=p.f),
            _histogram("Worse ancestors in a row", "k_b", paths.k_b(f_b, p.f), k=p.k),
        ),
    )


def _exploration(overlaps: Floats, p: Parameters) -> Section:
    budgets = tuple(map(float, exploration.budgets(p.L)))
    series = tuple(
        Series(", ".join(f"{name} {value}" for name, value in variant.items()), budgets, tuple(row))
        for variant, row in zip(exploration.VARIANTS, overlaps.tolist(), strict=True)
    )
    return Section(
        "Exploration",
        "How well whole trial scenes were solved. Time grows with K, so the least that does well is taken.",
        plots=(Plot("Overlap by effort", "K", "Mean overlap", series, (Mark("K", p.K),)),),
    )


def _histogram(title: str, label: str, values: Array, **marks: float) -> Plot:
    """The last bar takes in the far tail, which would flatten all the rest."""
    top = max(np.percentile(values, 99.5) if len(values) else 0, *marks.values(), 1e-3) * 1.05
    step = np.ceil(top / BARS) if values.dtype.kind == "i" else top / BARS
    counts = np.bincount((np.minimum(values, top) / step + 0.5).astype(int), minlength=1)
    shares = tuple((counts / max(len(values), 1)).tolist())
    bars = Series(title, tuple((np.arange(len(counts)) * step).tolist()), shares, "bars")
    return Plot(title, label, "Share", (bars,), tuple(Mark(name, float(x)) for name, x in marks.items()))
