"""Dense alignment: Gauss-Newton on a template's colours and its outline together.

The scene is sampled on the template's grid, so that all else is arithmetic on short, flat arrays. The
light is fitted anew at each step, cells that disagree lose their say, and a prior holds the pose to a
similarity unless shear or perspective fits clearly better.
"""

import math
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats, Ints
from findling.shared.jit import kernel
from findling.verification.pyramid import Pyramid
from findling.verification.templates import OUTLINE_POINTS, PLANES, Grids

INDEPENDENT_CELLS = 50.0  # Errors of neighbouring cells go together: a grid tells as much as this many.
CHROMA_WEIGHT = 2.0
PIXEL_SIZE = 0.72  # In cells, of the pyramid's level that is as blurred as the template.
NOISE = 3.0  # Grey levels.
RAY = 11  # Samples across the outline, a cell apart.
# One over the variance that is expected of a step, and of the pose's shear and perspective.
DAMPING, SHEAR_PRIOR, PERSPECTIVE_PRIOR = 20.0, 150.0, 2500.0
LONGEST_STEP = 0.35  # In radii of the figure.
SETTLED = 0.05  # A step of fewer cells than this is the last.

# The rows of `Aligned.outlines`.
OFFSET, EDGE, PARALLEL, INSIDE, OUTSIDE, USED = range(6)

f32 = np.float32


class Aligned(NamedTuple):
    poses: Floats
    starts: Ints
    """How many cells come before each candidate's."""
    cells: Floats
    """For each candidate in turn, (2, PLANES, its cells): the template, then the scene's patch.

    A template's planes are Y, Cr, Cb, weight and cover. A patch's are Y, Cr, Cb, the same weight but 0
    beyond the scene, and each cell's say in the fit.
    """
    lights: Floats
    """(n, 3, 2) for each channel, the gain and offset that take the template to the scene."""
    outlines: Floats
    """(n, 6, OUTLINE_POINTS) what was found at each point of the outline."""


@kernel
def align(scene: Pyramid, grids: Grids, views: Ints, poses: Floats, steps: int, rigid: Bools) -> Aligned:
    starts = np.zeros(len(views) + 1, np.int64)
    starts[1:] = np.cumsum(grids.layout[views, 1] * grids.layout[views, 2])
    out = Aligned(
        poses.copy(),
        starts,
        np.empty(2 * PLANES * starts[-1], f32),
        np.empty((len(views), 3, 2), f32),
        np.zeros((len(views), 6, OUTLINE_POINTS), f32),
    )
    for i, view in enumerate(views):
        cells = out.cells[2 * PLANES * starts[i] : 2 * PLANES * starts[i + 1]].reshape(2, PLANES, -1)
        _unpack(grids.cells, grids.layout[view, 0], scene.coloured, cells[0])
        pose, holds = out.poses[i], _holds(grids, view)
        if grids.flat[view]:
            _follow_silhouette(scene, grids, view, steps, rigid[i], cells, pose, holds)
        left = 0 if grids.flat[view] else steps
        _align(scene, grids, view, left, rigid[i], cells, pose, holds, out.lights[i], out.outlines[i])
    return out


@kernel
def _unpack(cells: Bytes, first: int, coloured: bool, template: Floats) -> None:
    for plane in range(PLANES):
        packed, values = cells[plane, first:], template[plane]
        zero, unit = f32(128 * (0 < plane < 3)), f32(1 if plane < 3 else 1 / 255)
        for j in range(len(values)):
            values[j] = (f32(packed[j]) - zero) * unit
    if not coloured:
        template[1:3] = 0


@kernel
def _holds(grids: Grids, view: int) -> Floats:
    """Cells, then outline points: x, y, the 2x2 of how firmly each holds its place, and its pull."""
    (_, columns, rows), (left, top, spacing) = grids.layout[view], grids.lattice[view]
    holds = np.zeros((7, columns * rows + OUTLINE_POINTS), f32)
    for row in range(rows):
        for column in range(columns):
            holds[0, row * columns + column] = left + column * spacing
            holds[1, row * columns + column] = top + row * spacing
    holds[:2, columns * rows :] = grids.outline[view, :2]
    return holds


@kernel
def _follow_silhouette(
    scene: Pyramid,
    grids: Grids,
    view: int,
    steps: int,
    rigid: bool,
    cells: Floats,
    pose: Floats,
    holds: Floats,
) -> None:
    """Improve the `pose` of a flat view, as one colour on another. Its own cells would only flee its rim."""
    columns, spacing, patch = grids.layout[view, 1], grids.lattice[view, 2], cells[1]
    stencil, contrast, count = _stencil(cells[0, 4], columns), np.empty((3, 2), f32), patch.shape[1]
    patch[4] = 1
    for step in range(steps):
        _sample(scene, pose, spacing, holds[0, :count], holds[1, :count], patch)
        _multiply(patch[3], stencil[3])
        for _ in range(2 if step == 0 else 1):
            _fit_contrast(stencil[0], patch, contrast)
            variance = _reweigh(stencil, patch, contrast)
        _hold_cells(stencil, patch, contrast, columns, spacing, variance, holds)
        if _step(holds, pose, rigid) < SETTLED * spacing / 4:  # No polish follows.
            break


@kernel
def _stencil(cover: Floats, columns: int) -> Floats:
    """A template whose colours are all the cover, and whose weights lie within two cells of its rim."""
    stencil, rows = np.zeros((PLANES, len(cover)), f32), len(cover) // columns
    for j in range(len(cover)):
        stencil[0, j] = stencil[1, j] = stencil[2, j] = cover[j]
        row, column = divmod(j, columns)
        if 0.02 < cover[j] < 0.98:
            for near in range(max(row - 2, 1), min(row + 3, rows - 1)):
                stencil[
                    3, near * columns + max(column - 2, 1) : near * columns + min(column + 3, columns - 1)
                ] = 1
    return stencil


@kernel
def _fit_contrast(cover: Floats, patch: Floats, contrast: Floats) -> None:
    """For each channel, the figure's step up from its ground, and the ground."""
    for channel in range(3):
        total, t, s, tt, ts = f32(1e-6), f32(0), f32(0), f32(0), f32(0)
        for j in range(len(cover)):
            w, seen = patch[3, j] * patch[4, j], patch[channel, j]
            total, t, s = total + w, t + w * cover[j], s + w * seen
            tt, ts = tt + w * cover[j] * cover[j], ts + w * cover[j] * seen
        contrast[channel, 0] = (ts - t * s / total) / (tt - t * t / total + f32(1e-3))
        contrast[channel, 1] = (s - contrast[channel, 0] * t) / total


@kernel
def _align(
    scene: Pyramid,
    grids: Grids,
    view: int,
    steps: int,
    rigid: bool,
    cells: Floats,
    pose: Floats,
    holds: Floats,
    light: Floats,
    found: Floats,
) -> None:
    """Improve `pose` in place, and leave the patch, the light and the edges that it ends with."""
    (_, columns, rows), spacing = grids.layout[view], grids.lattice[view, 2]
    template, patch, count, outline = cells[0], cells[1], columns * rows, grids.outline[view].copy()
    if not scene.coloured:
        outline[5:7] = 128
    patch[4] = 1
    rays, seen = _rays(outline, spacing), np.empty((4, (RAY + 2) * OUTLINE_POINTS), f32)
    outlined, settled = outline[7].any(), False
    for step in range(steps + 1):
        _sample(scene, pose, spacing, holds[0, :count], holds[1, :count], patch)
        _multiply(patch[3], template[3])
        for _ in range(2 if step == 0 else 1):
            _fit_light(template, patch, light)
            variance = _reweigh(template, patch, light)
        if outlined:
            _sample(scene, pose, spacing, rays[0], rays[1], seen)
            _find_edges(seen, outline, light, found)
        if settled or step == steps:
            break
        _hold_cells(template, patch, light, columns, spacing, variance, holds)
        _hold_outline(outline, found, spacing, holds, count)
        settled = _step(holds, pose, rigid) < SETTLED * spacing


@kernel
def _sample(scene: Pyramid, pose: Floats, spacing: float, xs: Floats, ys: Floats, out: Floats) -> None:
    """Y, Cr, Cb and "in the scene" at the posed points, from the level whose pixels suit `spacing`.

    It takes three passes, since the middle one, which gathers, would keep the others from vectorising.
    """
    apart = spacing * math.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0])) + 1e-9
    level = min(max(round(2 * math.log2(PIXEL_SIZE * apart)), 0), len(scene.layout) - 1)
    first, columns, rows = scene.layout[level]
    places, us, vs = _locate(pose, scene.zooms[level], columns, rows, xs, ys, out[3])
    pixels, corners = scene.pixels[first:], np.empty((4, len(xs)), np.uint32)
    nw, ne, sw, se = corners[0], corners[1], corners[2], corners[3]
    south, east = np.uint32(columns), np.uint32(1)
    for j in range(len(places)):
        at = places[j]
        nw[j], ne[j] = pixels[at], pixels[at + east]
        sw[j], se[j] = pixels[at + south], pixels[at + south + east]
    for channel in range(3):
        values, shift, zero = out[channel], np.uint32(8 * channel), f32(128 * (channel > 0))
        for j in range(len(places)):
            p, q = f32(np.uint8(nw[j] >> shift)), f32(np.uint8(ne[j] >> shift))
            r, s = f32(np.uint8(sw[j] >> shift)), f32(np.uint8(se[j] >> shift))
            upper, lower = p + us[j] * (q - p), r + us[j] * (s - r)
            values[j] = upper + vs[j] * (lower - upper) - zero
    if not scene.coloured:
        out[1:3] = 0


@kernel
def _locate(
    pose: Floats, zoom: Floats, columns: int, rows: int, xs: Floats, ys: Floats, inside: Floats
) -> tuple[Ints, Floats, Floats]:
    """Each posed point's pixel in a level, and how far on it lies towards the next across and down."""
    across, down = zoom[0] * pose[0] + zoom[1] * pose[2], zoom[2] * pose[1] + zoom[3] * pose[2]
    a, b, c = f32(across[0]), f32(across[1]), f32(across[2])
    d, e, f = f32(down[0]), f32(down[1]), f32(down[2])
    g, h, right, bottom = f32(pose[2, 0]), f32(pose[2, 1]), f32(columns - 1), f32(rows - 1)
    zero, last_column, last_row = np.int32(0), np.int32(columns - 2), np.int32(rows - 2)
    places, us, vs = np.empty(len(xs), np.uint32), np.empty(len(xs), f32), np.empty(len(xs), f32)
    for j in range(len(xs)):
        depth = f32(1) / max(g * xs[j] + h * ys[j] + f32(1), f32(0.05))
        x, y = (a * xs[j] + b * ys[j] + c) * depth, (d * xs[j] + e * ys[j] + f) * depth
        u, v = min(max(x, f32(0)), right), min(max(y, f32(0)), bottom)
        inside[j] = f32(abs(u - x) + abs(v - y) < f32(0.5))
        column, row = min(max(np.int32(u), zero), last_column), min(max(np.int32(v), zero), last_row)
        places[j] = np.uint32(row) * np.uint32(columns) + np.uint32(column)
        us[j], vs[j] = u - f32(column), v - f32(row)
    return places, us, vs


@kernel
def _multiply(values: Floats, factors: Floats) -> None:
    for j in range(len(values)):
        values[j] *= factors[j]


@kernel
def _fit_light(template: Floats, patch: Floats, light: Floats) -> None:
    """Each channel's gain and offset. Where a channel is flat, its gain is that of the mean brightness."""
    weights, say, overall = patch[3], patch[4], f32(1)
    for channel in range(3):
        model, seen = template[channel], patch[channel]
        total, t, s, tt, ts, ss = f32(1e-6), f32(0), f32(0), f32(0), f32(0), f32(0)
        for j in range(len(model)):
            w = weights[j] * say[j]
            total, t, s = total + w, t + w * model[j], s + w * seen[j]
            tt, ts, ss = tt + w * model[j] * model[j], ts + w * model[j] * seen[j], ss + w * seen[j] * seen[j]
        t, s = t / total, s / total
        if channel == 0:
            overall = (s + f32(8)) / (t + f32(8))
        tt, ts, ss = max(tt / total - t * t, f32(0)), ts / total - t * s, max(ss / total - s * s, f32(0))
        # Regression alone would flatten a template that is not yet in place.
        gain = (0.5 * (ts + math.sqrt(tt * ss)) + 30 * overall) / (tt + 30)
        light[channel, 0] = min(max(gain, 0.35 * overall), 2.5 * overall)
        light[channel, 1] = s - light[channel, 0] * t


@kernel
def _reweigh(template: Floats, patch: Floats, light: Floats) -> float:
    """Give each cell its say by how well it fits, and return the variance of those that do."""
    weights, say, errors = patch[3], patch[4], np.zeros(patch.shape[1], f32)
    for channel in range(3):
        model, seen, gain, offset = template[channel], patch[channel], light[channel, 0], light[channel, 1]
        importance = f32(CHROMA_WEIGHT if channel else 1)
        for j in range(len(errors)):
            errors[j] += importance * (seen[j] - gain * model[j] - offset) ** 2
    total, error = f32(1e-6), f32(0)
    for j in range(len(errors)):
        total, error = total + weights[j] * say[j], error + weights[j] * say[j] * errors[j]
    variance = error / total + f32(NOISE**2)
    for j in range(len(errors)):
        say[j] = (f32(1) / (f32(1) + errors[j] / (f32(6) * variance))) ** 2
    return float(variance)


@kernel
def _hold_cells(
    template: Floats,
    patch: Floats,
    light: Floats,
    columns: int,
    spacing: float,
    variance: float,
    holds: Floats,
) -> None:
    """Each cell's part in the normal equations, from the mean of both gradients (ESM)."""
    inner = slice(columns, patch.shape[1] - columns)
    weights, say = patch[3, inner], patch[4, inner]
    xx, xy, yy = holds[2, inner], holds[3, inner], holds[4, inner]
    pull_x, pull_y = holds[5, inner], holds[6, inner]
    holds[2:] = 0
    worth, slope = INDEPENDENT_CELLS / (variance * (template[3].sum() + 1e-6)), f32(0.25 / spacing)
    both, errors = np.empty(patch.shape[1], f32), np.empty(patch.shape[1], f32)
    for channel in range(3):
        model, seen, gain, offset = template[channel], patch[channel], light[channel, 0], light[channel, 1]
        for j in range(len(both)):
            both[j], errors[j] = (seen[j] + gain * model[j]) * slope, gain * model[j] + offset - seen[j]
        west, east = both[columns - 1 :], both[columns + 1 :]
        south, error = both[2 * columns :], errors[inner]
        importance = f32(worth * (CHROMA_WEIGHT if channel else 1))
        for j in range(len(weights)):
            dx, dy, w = east[j] - west[j], south[j] - both[j], weights[j] * say[j] * importance
            xx[j] += w * dx * dx
            xy[j] += w * dx * dy
            yy[j] += w * dy * dy
            pull_x[j] += w * dx * error[j]
            pull_y[j] += w * dy * error[j]


@kernel
def _rays(outline: Floats, spacing: float) -> Floats:
    """Points across the outline from inside to out, then one on either side along it; step by step."""
    rays = np.empty((2, RAY + 2, OUTLINE_POINTS), f32)
    for step in range(RAY + 2):
        out = spacing * (step - RAY // 2) if step < RAY else 0.0
        along = 0.0 if step < RAY else spacing * (2 * (step - RAY) - 1)
        for k in range(OUTLINE_POINTS):
            rays[0, step, k] = outline[0, k] + out * outline[2, k] - along * outline[3, k]
            rays[1, step, k] = outline[1, k] + out * outline[3, k] + along * outline[2, k]
    return rays.reshape(2, -1)


@kernel
def _find_edges(seen: Floats, outline: Floats, light: Floats, found: Floats) -> None:
    """On each ray, the strong step near the middle at which the object's colour ends."""
    n, middle = OUTLINE_POINTS, RAY // 2
    unlike, steps = np.zeros((RAY, n), f32), np.zeros((RAY + 2, n), f32)
    for channel in range(3):
        importance, values = f32(CHROMA_WEIGHT**2 if channel else 1), seen[channel].reshape(RAY + 2, n)
        gain, offset = light[channel, 0], light[channel, 1] - light[channel, 0] * f32(128 * (channel > 0))
        for t in range(RAY):
            for k in range(n):
                unlike[t, k] += importance * (values[t, k] - gain * outline[4 + channel, k] - offset) ** 2
        for t in range(1, RAY + 1):
            before, after = (t - 1, t + 1) if t < RAY else (RAY, RAY + 1)
            for k in range(n):
                steps[t, k] += importance * (values[after, k] - values[before, k]) ** 2
    alike, steps = f32(1) / (f32(1) + unlike * f32(1 / 900)), np.sqrt(steps)
    for k in range(n):
        best, top = middle, f32(-1)
        for t in range(2, RAY - 2):
            crest = f32(1) if steps[t, k] >= max(steps[t - 1, k], steps[t + 1, k]) else f32(0.3)
            ends = (f32(0.15) + max(alike[t - 1, k], alike[t - 2, k])) * (f32(1.3) - alike[t + 2, k])
            merit = crest * ends * steps[t, k] / ((steps[t, k] + f32(25)) * f32(1 + (t - middle) ** 2 / 5))
            if merit > top:
                best, top = t, merit
        before, peak, after = steps[best - 1, k], steps[best, k], steps[best + 1, k]
        nudge = f32(0.5) * (after - before) / max(f32(2) * peak - before - after, f32(1e-3))
        found[OFFSET, k] = best - middle + min(max(nudge, f32(-0.5)), f32(0.5))
        found[EDGE, k] = peak / (peak + f32(15))
        found[PARALLEL, k] = steps[middle, k] ** 2 / (steps[middle, k] ** 2 + 3 * steps[RAY, k] ** 2 + 30)
        found[INSIDE, k] = max(alike[best - 1, k], alike[best - 2, k])
        found[OUTSIDE, k] = alike[middle + 3, k]
        found[USED, k] = outline[7, k] * seen[3, (middle + 1) * n + k]


@kernel
def _hold_outline(outline: Floats, found: Floats, spacing: float, holds: Floats, first: int) -> None:
    trust = found[USED] * found[EDGE] * (f32(0.2) + found[INSIDE])
    variance = (trust * found[OFFSET] ** 2).sum() / (trust.sum() + 1e-6) + 0.1
    for k in range(OUTLINE_POINTS):
        offset, nx, ny = found[OFFSET, k], outline[2, k], outline[3, k]
        w = 0.6 * trust[k] / ((variance + offset**2 / 2) * spacing**2)
        holds[2, first + k], holds[3, first + k], holds[4, first + k] = w * nx * nx, w * nx * ny, w * ny * ny
        holds[5, first + k], holds[6, first + k] = w * nx * offset * spacing, w * ny * offset * spacing


@kernel
def _step(holds: Floats, pose: Floats, rigid: bool) -> float:
    """Solve for a small homography in the figure's frame, apply it, and return its size."""
    system = _normal_equations(holds)
    _add_priors(system, pose)
    if rigid:
        _allow_only_shift_and_turn(system)
    change = _solve(system)
    size = math.sqrt((change**2).sum())
    change *= min(1.0, LONGEST_STEP / (size + 1e-12))
    for row in range(3):
        x, y, z = pose[row, 0], pose[row, 1], pose[row, 2]
        for column in range(3):
            pose[row, column] += x * change[column] + y * change[3 + column] + z * change[6 + column]
    pose /= max(pose[2, 2], 0.1)
    return size


@kernel
def _normal_equations(holds: Floats) -> Floats:
    """9x10: the matrix for a homography's entries, row by row, beside its right-hand side.

    The entries of a row move a point (x, y) in proportion to x, y and 1: across, down, or, for the third
    row, by (-x, -y). So every sum is a moment of a hold along two of those directions.
    """
    xs, ys, xx, xy, yy = holds[0], holds[1], holds[2], holds[3], holds[4]
    xz, yz = _inwards(xx, xy, xs, ys), _inwards(xy, yy, xs, ys)
    system, block = np.empty((9, 10)), np.empty((3, 3))
    pairs = (0, 0, xx), (0, 3, xy), (3, 3, yy), (0, 6, xz), (3, 6, yz), (6, 6, _inwards(xz, yz, xs, ys))
    for a, b, hold in pairs:
        _moments(hold, xs, ys, block)
        for i in range(3):
            for j in range(3):
                system[a + i, b + j] = system[b + j, a + i] = block[i, j]
    for a, pull in ((0, holds[5]), (3, holds[6]), (6, _inwards(holds[5], holds[6], xs, ys))):
        _moments(pull, xs, ys, block)
        for i in range(3):
            system[a + i, 9] = block[i, 2]
    return system


@kernel
def _inwards(across: Floats, down: Floats, xs: Floats, ys: Floats) -> Floats:
    out = np.empty_like(xs)
    for j in range(len(xs)):
        out[j] = -across[j] * xs[j] - down[j] * ys[j]
    return out


@kernel
def _moments(values: Floats, xs: Floats, ys: Floats, out: Floats) -> None:
    """The sum of value * (x, y, 1)' (x, y, 1)."""
    xx = xy = yy = x = y = one = f32(0)
    for j in range(len(values)):
        u, v = values[j] * xs[j], values[j] * ys[j]
        xx, xy, yy, x, y, one = xx + u * xs[j], xy + u * ys[j], yy + v * ys[j], x + u, y + v, one + values[j]
    out[0, 0], out[1, 1], out[2, 2] = xx, yy, one
    out[0, 1] = out[1, 0] = xy
    out[0, 2] = out[2, 0] = x
    out[1, 2] = out[2, 1] = y


@kernel
def _add_priors(system: Floats, pose: Floats) -> None:
    """Draw the pose's shear and perspective towards none, and damp the step."""
    centre, slant = complex(pose[0, 2], pose[1, 2]), complex(pose[2, 0], pose[2, 1])
    turn = complex(pose[0, 0] + pose[1, 1], pose[1, 0] - pose[0, 1]) - centre * slant.conjugate()
    skew = complex(pose[0, 0] - pose[1, 1], pose[1, 0] + pose[0, 1]) - centre * slant
    shear = skew * turn.conjugate() * (1 / (abs(turn) ** 2 + 1e-9))
    prior = SHEAR_PRIOR / (1 + (abs(shear) / 0.2) ** 2)  # A steep tilt is hardly rarer than a moderate one.
    for a, b, sign, value in ((0, 4, -1.0, shear.real), (1, 3, 1.0, shear.imag)):
        # Half of entry a, plus or minus half of entry b, adds to this shear.
        for i, share in ((a, 0.5), (b, 0.5 * sign)):
            system[i, a] += prior * share * 0.5
            system[i, b] += prior * share * 0.5 * sign
            system[i, 9] -= prior * share * value
    for i, value in ((6, slant.real), (7, slant.imag)):
        system[i, i] += PERSPECTIVE_PRIOR
        system[i, 9] -= PERSPECTIVE_PRIOR * value
    for i in range(8):
        system[i, i] += DAMPING


@kernel
def _allow_only_shift_and_turn(system: Floats) -> None:
    lock = 1e6 * system[2, 2]
    for i in (0, 1, 3, 4, 6, 7):
        system[i, i] += lock
    system[1, 3] += lock  # Entries 1 and 3 may still change, by opposite amounts.
    system[3, 1] += lock


@kernel
def _solve(system: Floats) -> Floats:
    """The first eight entries by Gauss-Jordan, since numba's own solver would need SciPy. The ninth is 0."""
    for k in range(8):
        for row in range(8):
            factor = (row != k) * system[row, k] / max(system[k, k], 1e-6)
            for column in range(k, 10):
                system[row, column] -= factor * system[k, column]
    return np.array([(k < 8) * system[k, 9] / max(system[k, k], 1e-6) for k in range(9)])
