"""How well an aligned template agrees with the scene, as numbers for the judge."""

import math
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.verification.alignment import EDGE, INSIDE, OFFSET, OUTSIDE, PARALLEL, USED, Aligned
from findling.verification.judges import AGAINST, EITHER, FOR
from findling.verification.templates import PLANES, Grids

TEXTURE = {
    "gradients": FOR,  # The correlation of gradients, each cell's cut down to about unit length.
    "gradients where the colour fits": FOR,
    "textured share": EITHER,
    "share of texture that agrees": FOR,
    "share of texture that agrees closely": FOR,
    "share of texture that is contradicted": AGAINST,
    "structural similarity": FOR,
    "texture in the scene against the view": EITHER,
    "agreement across the main direction": FOR,  # Lines that all run one way fit in many places.
    "strong gradients": FOR,  # The plain correlation, which lettering and other strong edges rule.
    "gradients in the worst third": FOR,  # A look-alike differs in one part.
    "edges along the silhouette": FOR,
    "one contrast all along the silhouette": FOR,
    "silhouette in the clearest channel": FOR,  # Black print over a red stamp leaves its chroma be.
}
COLOUR = {
    "brightness correlation": FOR,
    "brightness correlation of the cells that fit": FOR,
    "chroma correlation": FOR,
    "contrast in the view": EITHER,
    "chroma contrast in the view": EITHER,
    "contrast against the view's": EITHER,
    "chroma contrast against the view's": EITHER,
    "gain": EITHER,
    "contrast gain against gain": EITHER,
    "saturation": EITHER,
    "saturation against the view's": EITHER,
    "hue error": AGAINST,
    "share of close colours": FOR,
    "share of near colours": FOR,
    "share of near chroma": FOR,
    "misfit": AGAINST,
    "share in the scene": FOR,
    "share of clashing colours": AGAINST,  # Where the brightness fits: a look-alike, and no occluder.
}
OUTLINE = {
    "outline in the scene": EITHER,
    "edge on the outline": FOR,
    "close edge on the outline": FOR,
    "edge along the outline": FOR,
    "outline offset": AGAINST,
    "object's colour inside": FOR,
    "object's colour outside": AGAINST,
}
EVIDENCE = TEXTURE | COLOUR | OUTLINE
_COLOUR_AT, _OUTLINE_AT, _COUNT = len(TEXTURE), len(TEXTURE | COLOUR), len(EVIDENCE)
CLEAREST = len(TEXTURE) - 1
_TEXTURED, _SILHOUETTE = map(list(EVIDENCE).index, ["textured share", "edges along the silhouette"])
RIM_WORTH = 0.35  # The outline of a plain figure tells as much as a print on this share of it.
CHANCE = 0.02  # This share of the cells may agree by chance.
FAINT = 36.0  # The squared gradient, over two cells, below which there is no texture.

f32 = np.float32


@kernel
def measure(grids: Grids, views: Ints, aligned: Aligned) -> tuple[Floats, Floats]:
    """(n, EVIDENCE), and for every cell of the patches how well it agrees, from 0 to 1."""
    evidence, agreement = np.empty((len(views), _COUNT), f32), np.empty(aligned.starts[-1], f32)
    for i, view in enumerate(views):
        start, end, columns = aligned.starts[i], aligned.starts[i + 1], grids.layout[view, 1]
        cells = aligned.cells[2 * PLANES * start : 2 * PLANES * end].reshape(2, PLANES, -1)
        template, patch, fits, out = cells[0], cells[1], agreement[start:end], evidence[i]
        _colour(template, patch, aligned.lights[i], fits, out[_COLOUR_AT:])
        _texture(template, patch, aligned.lights[i, 0, 0], columns, fits, out)
        _outline(aligned.outlines[i], out[_OUTLINE_AT:])
    return evidence, agreement


def closeness(evidence: Floats, outlined: Bools | bool) -> Floats:
    """How well print and outline agree, up to 1, from one row of evidence or from many.

    Only a view that is `outlined` by a mask counts its outline: that of a plain crop's figure is a guess.
    """
    textured, along = evidence[..., _TEXTURED], evidence[..., _SILHOUETTE]
    rim = RIM_WORTH * (1 - textured) ** 2 * outlined
    close: Floats = (evidence[..., 0] * textured + along * rim) / (textured + rim + 1e-6)
    return close


class _Moments(NamedTuple):
    """Of one channel, in the view and as seen in the scene."""

    mean: float
    seen_mean: float
    variance: float
    seen_variance: float
    covariance: float


@kernel
def _colour(template: Floats, patch: Floats, light: Floats, fits: Floats, out: Floats) -> None:
    weights, trusted = patch[3], patch[3] * patch[4]
    y, cr, cb = [_moments(template[channel], patch[channel], weights) for channel in range(3)]
    best, best_cr, best_cb = [_moments(template[channel], patch[channel], trusted) for channel in range(3)]
    gain = (best.seen_mean + 8) / (best.mean + 8)
    own, seen = cr.variance + cb.variance, cr.seen_variance + cb.seen_variance
    out[0] = _correlation(y.covariance, y.variance, y.seen_variance)
    out[1] = _correlation(best.covariance, best.variance, best.seen_variance)
    out[2] = _correlation(cr.covariance + cb.covariance, own, seen)
    out[3], out[4] = 0.5 * math.log(y.variance + 4), 0.5 * math.log(own + 2)
    out[5] = 0.5 * math.log((y.seen_variance + 9) / (gain**2 * y.variance + 9))
    out[6] = 0.5 * math.log((seen + 4) / (gain**2 * own + 4))
    out[7], out[8] = math.log(gain), math.log(light[0, 0] / gain)
    out[9], out[10], out[11] = _tints(best, best_cr, best_cb)
    out[12], out[13], out[14], out[15] = _colour_shares(template, patch, light, gain, best.seen_mean, fits)
    out[16] = weights.sum() / (template[3].sum() + 1e-6)
    out[17] = _clash(template, patch, light, best.seen_mean)


@kernel
def _moments(model: Floats, seen: Floats, weights: Floats) -> _Moments:
    total = t = s = tt = ss = ts = f32(1e-6)
    for j in range(len(weights)):
        w, a, b = weights[j], model[j], seen[j]
        total, t, s = total + w, t + w * a, s + w * b
        tt, ss, ts = tt + w * a * a, ss + w * b * b, ts + w * a * b
    a, b = np.float64(t / total), np.float64(s / total)
    return _Moments(a, b, max(tt / total - a * a, 0.0), max(ss / total - b * b, 0.0), ts / total - a * b)


@kernel
def _correlation(covariance: float, variance: float, other: float) -> float:
    """Near 0 where either side is flat."""
    return covariance / math.sqrt((variance + 4) * (other + 4))


@kernel
def _tints(y: _Moments, cr: _Moments, cb: _Moments) -> tuple[float, float, float]:
    """The view's saturation, the scene's against it, and the error in hue."""
    own = complex(cr.mean, cb.mean) * (1 / (y.mean + 20))  # numba's complex division raises on NaN.
    seen = complex(cr.seen_mean, cb.seen_mean) * (1 / (y.seen_mean + 20))
    aside = math.sqrt(max(abs(own - seen) ** 2 - (abs(own) - abs(seen)) ** 2, 0))
    return math.sqrt(abs(own)), math.log((abs(seen) + 0.04) / (abs(own) + 0.04)), aside / (abs(own) + 0.1)


@kernel
def _colour_shares(
    template: Floats, patch: Floats, light: Floats, gain: float, brightness: float, fits: Floats
) -> tuple[float, float, float, float]:
    """The shares of cells whose colours are close and near, whose chroma is near, and the mean misfit."""
    y, cr, cb = template[0], template[1], template[2]
    seen_y, seen_cr, seen_cb, weights, say = patch[0], patch[1], patch[2], patch[3], patch[4]
    (a, b), (c, d), (e, f) = light[0], light[1], light[2]
    unit, plain, one = f32(100 / (brightness + 40) ** 2), f32(gain), f32(1)  # Errors are in tenths.
    total = close = near = tinted = misfit = f32(1e-6)
    for j in range(len(weights)):
        chroma = (seen_cr[j] - c * cr[j] - d) ** 2 + (seen_cb[j] - e * cb[j] - f) ** 2
        error, w = ((seen_y[j] - a * y[j] - b) ** 2 + f32(3) * chroma) * unit, weights[j]
        # Chroma is also held to the plain gain, since a fitted offset would explain any flat colour.
        stray = ((seen_cr[j] - plain * cr[j]) ** 2 + (seen_cb[j] - plain * cb[j]) ** 2) * unit
        fits[j] = one / (one + (error * f32(0.25)) ** 2)
        total, close, near = total + w, close + w / (one + (error * f32(3)) ** 2), near + w * fits[j]
        tinted, misfit = tinted + w / (one + (stray * f32(2)) ** 2), misfit + w * say[j] * error
    return float(close / total), float(near / total), float(tinted / total), math.log(misfit / total + 0.01)


@kernel
def _clash(template: Floats, patch: Floats, light: Floats, brightness: float) -> float:
    y, cr, cb = template[0], template[1], template[2]
    seen_y, seen_cr, seen_cb, weights = patch[0], patch[1], patch[2], patch[3]
    (a, b), (c, d), (e, f), limit = light[0], light[1], light[2], f32((brightness + 40) ** 2 / 100)
    total = clashing = f32(1e-6)
    for j in range(len(weights)):
        chroma = (seen_cr[j] - c * cr[j] - d) ** 2 + (seen_cb[j] - e * cb[j] - f) ** 2
        total += weights[j]
        clashing += weights[j] * f32(chroma > limit + (seen_y[j] - a * y[j] - b) ** 2)
    return float(clashing / total)


@kernel
def _texture(
    template: Floats, patch: Floats, gain: np.float32, columns: int, fits: Floats, out: Floats
) -> None:
    products, weights = _gradient_products(template, patch, gain, columns), patch[3]
    out[0], out[1], out[2], out[8], out[9] = _cell_agreement(products, weights, fits)
    out[3], out[4], out[5], out[6], out[7] = _local_agreement(products, weights, columns, fits)
    out[10] = _worst_third(products, weights, columns)
    out[11], out[12] = _silhouette(template[4], patch, columns)
    out[13] = _clearest(template[4], patch)


@kernel
def _cell_agreement(
    products: Floats, weights: Floats, fits: Floats
) -> tuple[float, float, float, float, float]:
    own, other, both = products[0], products[1], products[2]
    xx, xy, faint = products[3], products[4], f32(FAINT)
    total = textured = agreed = fitting = fitting_textured = across = skew = t = s = ts = f32(1e-6)
    for j in range(len(weights)):
        w = weights[j] / np.sqrt((own[j] + faint) * (other[j] + faint))
        texture, agrees = weights[j] * own[j] / (own[j] + faint), w * both[j]
        total, textured, agreed = total + weights[j], textured + texture, agreed + agrees
        fitting, fitting_textured = fitting + fits[j] * agrees, fitting_textured + fits[j] * texture
        across, skew = across + w * xx[j], skew + w * xy[j]
        t, s, ts = t + weights[j] * own[j], s + weights[j] * other[j], ts + weights[j] * both[j]
    return (
        float(agreed / (textured + CHANCE * total)),
        float(fitting / (fitting_textured + CHANCE * total)),
        float(textured / total),
        float((agreed - math.sqrt((2 * across - agreed) ** 2 + skew**2)) / total),
        float(ts / (math.sqrt(t * s) + 0.1 * FAINT * total)),
    )


@kernel
def _local_agreement(
    products: Floats, weights: Floats, columns: int, fits: Floats
) -> tuple[float, float, float, float, float]:
    """The same over 3x3 cells. Where gradients correlate, `fits` is raised whatever the colour."""
    own, other = _window(products[0], weights, columns), _window(products[1], weights, columns)
    both, faint = _window(products[2], weights, columns), f32(5 * FAINT)
    total = textured = good = close = bad = similar = seen = f32(1e-6)
    for j in range(len(weights)):
        texture = weights[j] * own[j] / (own[j] + faint)
        correlation = both[j] / (np.sqrt(own[j] * other[j]) + f32(0.1) * faint)
        similarity = (f32(2) * both[j] + faint) / (own[j] + other[j] + faint)
        total, textured = total + weights[j], textured + texture
        seen = seen + weights[j] * other[j] / (other[j] + faint)
        good = good + texture * f32(correlation > f32(0.65))
        close = close + texture * f32(correlation > f32(0.88))
        bad, similar = bad + texture * f32(correlation < f32(0.2)), similar + weights[j] * similarity
        fits[j] = max(fits[j], correlation)
    whole = float(textured + CHANCE * total)
    return (
        float(good / whole),
        float(close / whole),
        float(bad / whole),
        float(similar / total),
        math.log((seen + CHANCE * total) / whole),
    )


@kernel
def _worst_third(products: Floats, weights: Floats, columns: int) -> float:
    """The least correlation of gradients in a third of the grid, along its longer side."""
    rows, sums = len(weights) // columns, np.zeros((3, 3))
    for row in range(rows):
        for third in range(3):
            cells = slice(row * columns + third * columns // 3, row * columns + (third + 1) * columns // 3)
            w, own, other, both = weights[cells], products[0, cells], products[1, cells], products[2, cells]
            t = s = ts = f32(0)
            for j in range(len(w)):
                t, s, ts = t + w[j] * own[j], s + w[j] * other[j], ts + w[j] * both[j]
            part = third if columns > rows else 3 * row // rows
            sums[part, 0], sums[part, 1] = sums[part, 0] + t, sums[part, 1] + s
            sums[part, 2] = sums[part, 2] + ts
    quiet = 0.03 * sums[:, 0].sum() + 0.1 * FAINT * len(weights)  # A plain third contradicts nothing.
    return float(((sums[:, 2] + quiet) / (np.sqrt(sums[:, 0] * sums[:, 1]) + quiet)).min())


@kernel
def _silhouette(cover: Floats, patch: Floats, columns: int) -> tuple[float, float]:
    """How the scene's gradients follow the cover's, holes and all: whatever their sign, and with one sign."""
    count = len(cover) - 2 * columns
    west, east, south = cover[columns - 1 :], cover[columns + 1 :], cover[2 * columns :]
    energy, along = np.full(count, FAINT, f32), np.empty((3, count), f32)
    for channel in range(3):
        s, out = patch[channel], along[channel]
        s_west, s_east, s_south = s[columns - 1 :], s[columns + 1 :], s[2 * columns :]
        for j in range(count):
            dx, dy = s_east[j] - s_west[j], s_south[j] - s[j]
            energy[j] += dx * dx + dy * dy
            out[j] = dx * (east[j] - west[j]) + dy * (south[j] - cover[j])
    y, cr, cb = along[0], along[1], along[2]
    total = unsigned = sum_y = sum_cr = sum_cb = f32(1e-6)
    for j in range(count):
        rim = (east[j] - west[j]) ** 2 + (south[j] - cover[j]) ** 2
        w = np.sqrt(rim / energy[j])
        total, unsigned = total + rim, unsigned + (y[j] ** 2 + cr[j] ** 2 + cb[j] ** 2) / energy[j]
        sum_y, sum_cr, sum_cb = sum_y + w * y[j], sum_cr + w * cr[j], sum_cb + w * cb[j]
    return float(unsigned / (total + 0.01)), math.sqrt(sum_y**2 + sum_cr**2 + sum_cb**2) / float(total + 0.01)


@kernel
def _clearest(cover: Floats, patch: Floats) -> float:
    """The greatest correlation of the cover with one channel, of either sign."""
    everywhere, best = np.ones_like(cover), 0.0
    for channel in range(3):
        both = _moments(cover, patch[channel], everywhere)
        best = max(best, abs(both.covariance) / math.sqrt((both.variance + 1e-3) * (both.seen_variance + 2)))
    return best


@kernel
def _gradient_products(template: Floats, patch: Floats, gain: np.float32, columns: int) -> Floats:
    """Over the channels: |view|^2, |scene|^2, view . scene, and that product's xx and xy + yx parts."""
    products, inner = np.zeros((5, patch.shape[1]), f32), slice(columns, patch.shape[1] - columns)
    own, other, both = products[0, inner], products[1, inner], products[2, inner]
    xx, xy = products[3, inner], products[4, inner]
    for channel in range(3):
        t, s = template[channel], patch[channel]
        t_west, t_east, t_south = t[columns - 1 :], t[columns + 1 :], t[2 * columns :]
        s_west, s_east, s_south = s[columns - 1 :], s[columns + 1 :], s[2 * columns :]
        a = f32(1.4 if channel else 1)
        b = a / gain
        for j in range(len(own)):
            tx, ty = a * (t_east[j] - t_west[j]), a * (t_south[j] - t[j])
            sx, sy = b * (s_east[j] - s_west[j]), b * (s_south[j] - s[j])
            own[j] += tx * tx + ty * ty
            other[j] += sx * sx + sy * sy
            both[j] += tx * sx + ty * sy
            xx[j] += tx * sx
            xy[j] += tx * sy + ty * sx
    return products


@kernel
def _window(values: Floats, weights: Floats, columns: int) -> Floats:
    """Weighted sums over 3x3 cells."""
    rows, sums = np.zeros(len(values), f32), np.zeros(len(values), f32)
    for j in range(len(values) - 2):
        rows[j + 1] = values[j] * weights[j] + values[j + 1] * weights[j + 1] + values[j + 2] * weights[j + 2]
    middle, south, out = rows[columns:], rows[2 * columns :], sums[columns:]
    for j in range(len(south)):
        out[j] = rows[j] + middle[j] + south[j]
    return sums


@kernel
def _outline(found: Floats, out: Floats) -> None:
    out[:] = 0
    for k in range(found.shape[1]):
        used, edge, offset = found[USED, k], found[EDGE, k], abs(found[OFFSET, k])
        out[0] += used
        out[1] += used * edge / (1 + (offset / 1.5) ** 2)
        out[2] += used * edge * found[INSIDE, k] / (1 + (offset / 0.7) ** 4)
        out[3] += used * found[PARALLEL, k]
        out[4] += used * offset
        out[5] += used * found[INSIDE, k]
        out[6] += used * found[OUTSIDE, k]
    out[1:] /= out[0] + 2
    out[0] /= found.shape[1]
