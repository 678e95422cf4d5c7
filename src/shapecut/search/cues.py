"""Measurements that tell a real object's outline from an accidental one, and their weights."""

import numpy as np

from .._jit import kernel
from .evidence import LEVELS, UNKNOWN, Evidence

# A candidate's score is the sum of weight times cue, as log-odds against there being no object.
WEIGHTS = {
    "support": 3.0,  # Mean log edge support, so that a gap costs more than a faint stretch.
    "step": 2.4,  # Mean log change of colour across the outline: a thin line bounds nothing.
    "unknown": -1.8,  # The share of the outline beyond the image or on nodata.
    "brighter": 1.3,  # Paper and roofs are usually lighter than desks and shadows.
    "agreement": 1.3,  # Whether the colour changes in the same way all round.
    "corners": 5.2,  # Support on both arms of each corner, which a disc lacks.
    "overshoot": -17.0,  # Support past the corners: the sides belong to something larger.
    "worst overshoot": -0.9,
    "separation": 7.0,  # How little the colours inside and round about have in common.
    "busy": -12.5,  # Edges inside.
    "rectilinearity": 59.1,  # Euclidean over l1 perimeter, in the outline's own frame.
    "size": 0.5,  # Log share of the working image.
    "smallness": 2.6,  # The same up to `AMPLE` only: small outlines arise by chance.
    "elongation": -5.9,
    "sides": 2.9,  # Log of their number over four.
    "constant": -49.2,
}
AMPLE = 0.1
DEPTH = 2.0  # How far either side of the outline colours are compared, in pixels.
PIECES = 4  # Colour changes are averaged over this many pieces of each side.
PLAIN_STEP = 0.1  # The colour change that half counts.
CORNER_ARM = 0.15  # How far from a corner its arms are read, as a share of the object's size.
GRID = 12  # The inside is read at this many points each way.


def measure(evidence: Evidence, hulls: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The cues of several outlines, as (outlines, cues) in the order of `WEIGHTS`.

    `sides` is (outlines, sides, 3, 2): each side's previous corner, start and end, with the
    inside on the right as displayed. `hulls` is (outlines, 4, 2): a quadrilateral round each.
    """
    steps = (sides[:, :, 2] - sides[:, :, 1]) @ [1, 1j]
    upright = steps * np.exp(-1j * frame_angle(steps))[:, None]
    ratio = np.abs(steps).sum(axis=1) / (np.abs(upright.real) + np.abs(upright.imag)).sum(axis=1)
    extents = np.linalg.norm(hulls - np.roll(hulls, 1, axis=1), axis=2)
    spans = np.sqrt(areas(hulls))
    read = _read(evidence.support, evidence.colours, evidence.bins, hulls, sides, spans)
    size = np.log(np.maximum(read[:, -1] * spans**2, 1) / evidence.valid.size)
    shape = [ratio, size, np.minimum(size, np.log(AMPLE)), np.log(extents.mean(axis=1) / spans)]
    shared = np.broadcast_to([np.log(sides.shape[1] / 4), 1], (len(hulls), 2))
    return np.column_stack([read[:, :-1], *shape, shared])


def score(evidence: Evidence, hulls: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return measure(evidence, hulls, sides) @ list(WEIGHTS.values())


def sides_of(rings: np.ndarray) -> np.ndarray:
    """From (..., corners, 2) to the (..., corners, 3, 2) that `measure` takes."""
    count = rings.shape[-2]
    return np.ascontiguousarray(rings[..., (np.arange(count)[:, None] + [-1, 0, 1]) % count, :])


def areas(quads: np.ndarray) -> np.ndarray:
    first, second = quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def frame_angle(steps: np.ndarray) -> np.ndarray:
    """The direction modulo a right angle that complex (..., sides) agree on, in radians."""
    return np.angle((steps**4 / np.abs(steps) ** 3).sum(axis=-1)) / 4


@kernel(fastmath=True)
def _read(
    support: np.ndarray,
    colours: np.ndarray,
    bins: np.ndarray,
    hulls: np.ndarray,
    sides: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    """The cues up to "busy", and last the share of the hull that is inside and visible."""
    cues = np.zeros((len(hulls), 11))
    counts, change = np.empty((2, LEVELS**3)), np.empty(3)
    for index in range(len(hulls)):
        cue, outline, arm = cues[index], sides[index], max(3, int(CORNER_ARM * spans[index]))
        counts[:], change[:], perimeter = 0.0, 0.0, 0.0
        for side in outline:
            perimeter += _along_side(support, colours, bins, side, arm, cue, change, counts[0])
            _at_corner(support, side, arm, 1 / len(outline), cue)
        cue[4] = np.sqrt(change[0] ** 2 + change[1] ** 2 + change[2] ** 2)
        for at in range(5):
            cue[at] /= perimeter
        _inside(support, bins, hulls[index], outline, cue, counts)
    return cues


@kernel(inline=True, borrows=True)
def _pixel(table: np.ndarray, x: float, y: float) -> tuple[int, int]:
    return min(max(int(y), 0), table.shape[0] - 1), min(max(int(x), 0), table.shape[1] - 1)


@kernel(inline=True, borrows=True)
def _heading(support: np.ndarray, side: np.ndarray, start: int, end: int) -> tuple:
    """The length, unit step and direction index from one of a side's points to another."""
    dx, dy = side[end, 0] - side[start, 0], side[end, 1] - side[start, 1]
    length, plane = np.hypot(dx, dy), round(np.arctan2(dy, dx) * len(support) / np.pi)
    return length, dx / length, dy / length, plane % len(support)


@kernel(fastmath=True, borrows=True)
def _along_side(
    support: np.ndarray,
    colours: np.ndarray,
    bins: np.ndarray,
    side: np.ndarray,
    arm: int,
    cue: np.ndarray,
    change: np.ndarray,
    around: np.ndarray,
) -> float:
    """Add one side to the first cues, weighted by its length, and count the colours outside it."""
    length, dx, dy, direction = _heading(support, side, 1, 2)
    plane = support[direction]
    points = max(1, min(int(length / (1.5 * PIECES)), 6))
    stride, share = length / (PIECES * points), length / PIECES
    for piece in range(PIECES):
        seen, light, warm, green = 0, 0.0, 0.0, 0.0
        for point in range(piece * points, (piece + 1) * points):
            x, y = (
                side[1, 0] + dx * stride * (point + 0.5),
                side[1, 1] + dy * stride * (point + 0.5),
            )
            value = plane[_pixel(bins, x, y)]
            cue[0] += np.log(abs(value) + 0.1) * stride
            if value < 0:
                cue[2] += stride
                continue
            inner = _pixel(bins, x - DEPTH * dy, y + DEPTH * dx)
            outer = _pixel(bins, x + DEPTH * dy, y - DEPTH * dx)
            seen += 1
            light += colours[0][inner] - colours[0][outer]
            warm += colours[1][inner] - colours[1][outer]
            green += colours[2][inner] - colours[2][outer]
            around[bins[outer]] += 1
            around[bins[_pixel(bins, x + (DEPTH + arm) * dy, y - (DEPTH + arm) * dx)]] += 1
        step = np.sqrt(light**2 + warm**2 + green**2)
        cue[1] += np.log((step / (step + PLAIN_STEP * seen) if seen else UNKNOWN) + 0.05) * share
        unit = share / (step + PLAIN_STEP / 2 * max(seen, 1))
        cue[3] += light * unit
        change[0] += light * unit
        change[1] += warm * unit
        change[2] += green * unit
    return length


@kernel(fastmath=True, borrows=True)
def _at_corner(
    support: np.ndarray, side: np.ndarray, arm: int, share: float, cue: np.ndarray
) -> None:
    """Read both arms of the corner where a side starts, and their continuations past it."""
    weaker = 1.0
    for end in (0, 2):
        length, dx, dy, direction = _heading(support, side, 1, end)
        plane, before, past = support[direction], 0.0, 0.0
        for step in range(arm):
            near, far = min(step + 1.5, length), step + 3.5
            before += abs(plane[_pixel(plane, side[1, 0] + dx * near, side[1, 1] + dy * near)])
            past += abs(plane[_pixel(plane, side[1, 0] - dx * far, side[1, 1] - dy * far)])
        weaker = min(weaker, before / arm)
        cue[6] += share * past / (2 * arm)
        cue[7] = max(cue[7], past / arm)
    cue[5] += share * weaker


@kernel(fastmath=True, borrows=True)
def _inside(
    support: np.ndarray,
    bins: np.ndarray,
    hull: np.ndarray,
    outline: np.ndarray,
    cue: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Read a grid of points within the outline, and compare their colours with `counts[0]`."""
    seen = 0
    for point in range(GRID * GRID):
        u, v = (point // GRID + 1) / (GRID + 1), (point % GRID + 1) / (GRID + 1)
        a, b, c, d = (1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v
        x = a * hull[0, 0] + b * hull[1, 0] + c * hull[2, 0] + d * hull[3, 0]
        y = a * hull[0, 1] + b * hull[1, 1] + c * hull[2, 1] + d * hull[3, 1]
        value = support[point * 5 % len(support)][_pixel(bins, x, y)]
        if value >= 0 and (len(outline) == 4 or _contains(outline, x, y)):
            seen += 1
            cue[9] += value
            counts[1, bins[_pixel(bins, x, y)]] += 1
    common, around = 0.0, 0.0
    for at in range(counts.shape[1]):
        common += np.sqrt(counts[0, at] * counts[1, at])
        around += counts[0, at]
    cue[8] = 1 - common / np.sqrt(seen * around) if seen * around else 0.0
    cue[9] /= max(seen, 1)
    cue[10] = seen / GRID**2


@kernel(inline=True, borrows=True)
def _contains(outline: np.ndarray, x: float, y: float) -> bool:
    inside = False
    for side in outline:
        x0, y0, x1, y1 = side[1, 0], side[1, 1], side[2, 0], side[2, 1]
        if (y0 > y) != (y1 > y):
            inside ^= x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
    return inside
