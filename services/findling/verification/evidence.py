"""How well an aligned template agrees with the scene, as numbers for the judge."""

import math

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel
from findling.verification.alignment import EDGE, INSIDE, OFFSET, OUTSIDE, PARALLEL, USED, Aligned
from findling.verification.templates import Grids

TEXTURE = (
    "gradients",  # The correlation of gradients, each cell's cut down to about unit length.
    "gradients where the colour fits",
    "textured share",
    "share of texture that agrees",
    "share of texture that agrees closely",
    "share of texture that is contradicted",
    "structural similarity",
    "texture in the scene against the view",
    "agreement across the main direction",  # Lines that all run one way fit in many places.
)
COLOUR = (
    "brightness correlation",
    "brightness correlation of the cells that fit",
    "chroma correlation",
    "contrast in the view",
    "chroma contrast in the view",
    "contrast against the view's",
    "chroma contrast against the view's",
    "gain",
    "contrast gain against gain",
    "saturation",
    "saturation against the view's",
    "hue error",
    "share of close colours",
    "share of near colours",
    "share of near chroma",
    "misfit",
    "share in the scene",
)
OUTLINE = (
    "outline in the scene",
    "edge on the outline",
    "close edge on the outline",
    "edge along the outline",
    "outline offset",
    "object's colour inside",
    "object's colour outside",
)
EVIDENCE = TEXTURE + COLOUR + OUTLINE
FAINT = 36.0  # The squared gradient, over two cells, below which there is no texture.

f32 = np.float32


@kernel
def measure(grids: Grids, views: Ints, aligned: Aligned) -> tuple[Floats, Floats]:
    """(n, EVIDENCE), and for every cell of the patches how well it agrees, from 0 to 1."""
    evidence, agreement = np.empty((len(views), len(EVIDENCE)), f32), np.empty(aligned.starts[-1], f32)
    for i, view in enumerate(views):
        (first, columns, rows), start = grids.layout[view], aligned.starts[i]
        count = columns * rows
        template, patch = np.empty((4, count), f32), np.empty((5, count), f32)
        for plane in range(4):
            cells, values = grids.cells[plane, first : first + count], template[plane]
            for j in range(count):
                values[j] = (f32(cells[j]) - f32(128 * (0 < plane < 3))) * f32(1 / 255 if plane == 3 else 1)
        for plane in range(5):
            seen, values = aligned.patches[plane, start : start + count], patch[plane]
            for j in range(count):
                values[j] = seen[j]
        fits, out = agreement[start : start + count], evidence[i]
        _colour(template, patch, aligned.lights[i], fits, out[len(TEXTURE) :])
        _texture(template, patch, aligned.lights[i, 0, 0], columns, fits, out)
        _outline(aligned.outlines[i], out[len(TEXTURE) + len(COLOUR) :])
    return evidence, agreement


@kernel
def _colour(template: Floats, patch: Floats, light: Floats, fits: Floats, out: Floats) -> None:
    weights, trusted = patch[3], patch[3] * patch[4]
    y, cr, cb = (
        _moments(template[0], patch[0], weights),
        _moments(template[1], patch[1], weights),
        _moments(template[2], patch[2], weights),
    )
    best, best_cr, best_cb = (
        _moments(template[0], patch[0], trusted),
        _moments(template[1], patch[1], trusted),
        _moments(template[2], patch[2], trusted),
    )
    gain = (best[1] + 8) / (best[0] + 8)
    tint, seen_tint = (
        complex(best_cr[0], best_cb[0]) / (best[0] + 20),
        complex(best_cr[1], best_cb[1]) / (best[1] + 20),
    )
    own, other = cr[2] + cb[2], cr[3] + cb[3]
    shares = _colour_shares(template, patch, light, f32(gain), f32(best[1] + 40), fits)
    for k, value in enumerate(
        (
            y[4] / math.sqrt((y[2] + 4) * (y[3] + 4)),
            best[4] / math.sqrt((best[2] + 4) * (best[3] + 4)),
            (cr[4] + cb[4]) / math.sqrt((own + 4) * (other + 4)),
            0.5 * math.log(y[2] + 4),
            0.5 * math.log(own + 2),
            0.5 * math.log((y[3] + 9) / (gain**2 * y[2] + 9)),
            0.5 * math.log((other + 4) / (gain**2 * own + 4)),
            math.log(gain),
            math.log(light[0, 0] / gain),
            math.sqrt(abs(tint)),
            math.log((abs(seen_tint) + 0.04) / (abs(tint) + 0.04)),
            math.sqrt(max(abs(tint - seen_tint) ** 2 - (abs(tint) - abs(seen_tint)) ** 2, 0))
            / (abs(tint) + 0.1),
            shares[0],
            shares[1],
            shares[2],
            shares[3],
            float(weights.sum() / (template[3].sum() + 1e-6)),
        )
    ):
        out[k] = value


@kernel
def _moments(model: Floats, seen: Floats, weights: Floats) -> tuple[float, float, float, float, float]:
    """The two means, the two variances and the covariance."""
    total, t, s, tt, ss, ts = f32(1e-6), f32(0), f32(0), f32(0), f32(0), f32(0)
    for j in range(len(weights)):
        w, a, b = weights[j], model[j], seen[j]
        total, t, s, tt, ss, ts = (
            total + w,
            t + w * a,
            s + w * b,
            tt + w * a * a,
            ss + w * b * b,
            ts + w * a * b,
        )
    a, b = np.float64(t / total), np.float64(s / total)
    return a, b, max(tt / total - a * a, 0.0), max(ss / total - b * b, 0.0), ts / total - a * b


@kernel
def _colour_shares(
    template: Floats, patch: Floats, light: Floats, gain: np.float32, level: np.float32, fits: Floats
) -> tuple[float, float, float, float]:
    """The shares of cells whose colours are close and near, whose chroma is near, and the mean misfit."""
    y, cr, cb, seen_y, seen_cr, seen_cb, weights = (
        template[0],
        template[1],
        template[2],
        patch[0],
        patch[1],
        patch[2],
        patch[3],
    )
    (a, b), (c, d), (e, f) = light[0], light[1], light[2]
    unit, one = f32(100) / (level * level), f32(1)  # Errors are in tenths of the brightness.
    total, close, near, tinted, misfit = f32(1e-6), f32(0), f32(0), f32(0), f32(0)
    for j in range(len(weights)):
        error = (seen_y[j] - a * y[j] - b) ** 2 + f32(3) * (
            (seen_cr[j] - c * cr[j] - d) ** 2 + (seen_cb[j] - e * cb[j] - f) ** 2
        )
        # Chroma is held to the plain gain, since a fitted offset would explain any flat colour.
        stray = ((seen_cr[j] - gain * cr[j]) ** 2 + (seen_cb[j] - gain * cb[j]) ** 2) * unit
        error, w = error * unit, weights[j]
        fits[j] = one / (one + (error * f32(0.25)) ** 2)
        total, close, near = total + w, close + w / (one + (error * f32(3)) ** 2), near + w * fits[j]
        tinted, misfit = tinted + w / (one + (stray * f32(2)) ** 2), misfit + w * patch[4, j] * error
    return (
        np.float64(close / total),
        np.float64(near / total),
        np.float64(tinted / total),
        math.log(misfit / total + 0.01),
    )


@kernel
def _texture(
    template: Floats, patch: Floats, gain: np.float32, columns: int, fits: Floats, out: Floats
) -> None:
    products = _gradient_products(template, patch, gain, columns)
    own, other, both, xx, xy, weights = (
        products[0],
        products[1],
        products[2],
        products[3],
        products[4],
        patch[3],
    )
    faint, tiny = f32(FAINT), f32(1e-6)
    total, textured, agreed, fitting, fitting_textured, across, skew = (
        tiny,
        tiny,
        f32(0),
        f32(0),
        tiny,
        f32(0),
        f32(0),
    )
    for j in range(len(weights)):
        w = weights[j] / np.sqrt((own[j] + faint) * (other[j] + faint))
        texture, agrees = weights[j] * own[j] / (own[j] + faint), w * both[j]
        total, textured, agreed = total + weights[j], textured + texture, agreed + agrees
        fitting, fitting_textured = fitting + fits[j] * agrees, fitting_textured + fits[j] * texture
        across, skew = across + w * xx[j], skew + w * xy[j]
    prior = f32(0.02) * total  # A few textured cells agree by chance.
    out[0], out[1], out[2] = (
        agreed / (textured + prior),
        fitting / (fitting_textured + prior),
        textured / total,
    )
    out[8] = (agreed - math.sqrt((2 * across - agreed) ** 2 + skew**2)) / total
    own, other, both = (
        _window(own, weights, columns),
        _window(other, weights, columns),
        _window(both, weights, columns),
    )
    faint = f32(5 * FAINT)
    textured, good, close, bad, similar, seen = tiny, f32(0), f32(0), f32(0), f32(0), tiny
    for j in range(len(weights)):
        texture = weights[j] * own[j] / (own[j] + faint)
        correlation = both[j] / (np.sqrt(own[j] * other[j]) + f32(0.1) * faint)
        similarity = (f32(2) * both[j] + faint) / (own[j] + other[j] + faint)
        textured, seen = textured + texture, seen + weights[j] * other[j] / (other[j] + faint)
        good, close = (
            good + texture * f32(correlation > f32(0.65)),
            close + texture * f32(correlation > f32(0.88)),
        )
        bad, similar = bad + texture * f32(correlation < f32(0.2)), similar + weights[j] * similarity
        fits[j] = max(fits[j], correlation)
    out[3], out[4], out[5] = good / (textured + prior), close / (textured + prior), bad / (textured + prior)
    out[6], out[7] = similar / total, math.log((seen + prior) / (textured + prior))


@kernel
def _gradient_products(template: Floats, patch: Floats, gain: np.float32, columns: int) -> Floats:
    """Over the channels: |view|^2, |scene|^2, view . scene, and that product's xx and xy + yx parts."""
    products, inner = np.zeros((5, patch.shape[1]), f32), slice(columns, patch.shape[1] - columns)
    own, other, both, xx, xy = (
        products[0, inner],
        products[1, inner],
        products[2, inner],
        products[3, inner],
        products[4, inner],
    )
    for channel in range(3):
        t, s = template[channel], patch[channel]
        t_west, t_east, t_south = t[columns - 1 :], t[columns + 1 :], t[2 * columns :]
        s_west, s_east, s_south = s[columns - 1 :], s[columns + 1 :], s[2 * columns :]
        a = f32(1.4 if channel else 1)
        b = a / gain
        for j in range(len(own)):
            tx, ty, sx, sy = (
                a * (t_east[j] - t_west[j]),
                a * (t_south[j] - t[j]),
                b * (s_east[j] - s_west[j]),
                b * (s_south[j] - s[j]),
            )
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
        edge, offset = found[EDGE, k], abs(found[OFFSET, k])
        close = edge * found[INSIDE, k] / (1 + (offset / 0.7) ** 4)
        values = (
            1.0,
            edge / (1 + (offset / 1.5) ** 2),
            close,
            np.float64(found[PARALLEL, k]),
            np.float64(offset),
            np.float64(found[INSIDE, k]),
            np.float64(found[OUTSIDE, k]),
        )
        for column, value in enumerate(values):
            out[column] += found[USED, k] * value
    out[1:] /= out[0] + 2
    out[0] /= found.shape[1]
