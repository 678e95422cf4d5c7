"""Measurements that tell a real object's outline from an accidental one, and their weights."""

import numpy as np

from .._jit import kernel
from .evidence import LEVELS, UNKNOWN, Evidence
from .rings import frame_angle, l2_over_l1, quad_areas, steps_of

# A candidate's score is the sum of weight times cue: log-odds against there being no object.
# The weights are a logistic fit to pages, roofs, generated shapes and pictures of nothing.
WEIGHTS = {
    "support": 5.9,  # Mean log edge support, so that a gap costs more than a faint stretch.
    "step": 0.9,  # Mean log change of colour across the outline: a thin line bounds nothing.
    "sharpness": 3.5,  # How much of that change is right at the outline. Clouds have little.
    "unseen": 6.2,  # The share of the outline beyond the image or on nodata.
    "brighter": 2.3,  # Paper and roofs are usually lighter than desks and shadows.
    "corners": 16.2,  # Support on both arms of each corner, which a disc lacks.
    "overshoot": -28.7,  # Support past the corners: the sides belong to something larger.
    "separation": 11.2,  # How little the colours inside and round about have in common.
    "patchwork": -6.0,  # For a notched outline, more colours inside than out: two objects in one.
    "rectilinearity": 34.4,  # Euclidean over l1 perimeter, in the outline's own frame.
    "rounded": -50.0,  # What a notched outline lacks of that, having no perspective to excuse it.
    "unproven": -21.9,  # The unseen share times the lack of support: two faint lines are no corner.
    "mostly unseen": -16.5,  # The unseen share beyond a half: one edge makes no object.
    "camouflage": -4.2,  # Separation short of `ALIKE`: it only follows the ground's pattern.
    "cornerless": -7.8,  # No corner is in view, as with a horizon or a road.
    "size": 1.0,  # Log share of the working image.
    "smallness": 3.3,  # The same up to `AMPLE` only, since small outlines arise by chance.
    "elongation": -12.3,  # Log mean side over the side of a square as large.
    "constant": -28.9,
}
# The cues that the kernels read from the image come first. Their last column is no cue but the
# share of the hull that is inside the outline and in view.
SUPPORT, STEP, SHARPNESS, UNSEEN, BRIGHTER = range(5)
CORNERS, OVERSHOOT, SEPARATION, PATCHWORK, FILL = range(5, 10)

AMPLE = 0.1
ALIKE = 0.3
DEPTH = 2.0  # How far either side of the outline colours are compared, in pixels.
PIECES = 4  # Colour changes are averaged over this many pieces of each side,
PIECE_POINTS = 6  # with at most this many points in each.
PLAIN_STEP = 0.1  # The colour change that half counts.
GAP = 0.1  # Added before a logarithm, so that a gap is costly but not fatal.
CORNER_ARM = 0.15  # How far from a corner its arms are read, as a share of the object's size.
GRID = 12  # The inside is read at this many points each way.


def weigh(measured: np.ndarray) -> np.ndarray:
    """The score of each row of cues."""
    return measured @ list(WEIGHTS.values())


def measure(evidence: Evidence, hulls: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The cues of several outlines, as (outlines, cues) in the order of `WEIGHTS`.

    `sides` is (outlines, sides, 3, 2), as from `sides_of`, with the inside on the right as
    displayed. `hulls` is (outlines, 4, 2): a quadrilateral round each outline.
    """
    steps = (sides[:, :, 2] - sides[:, :, 1]) @ [1, 1j]
    rectilinearity = l2_over_l1(steps, frame_angle(steps))
    spans = np.sqrt(quad_areas(hulls))
    read = _read(evidence.support, evidence.colours, evidence.bins, hulls, sides, spans)
    size = np.log(np.maximum(read[:, FILL] * spans**2, 1) / evidence.valid.size)
    in_view = (hulls > DEPTH) & (hulls < np.subtract(evidence.valid.shape[::-1], DEPTH))
    return np.column_stack(
        [
            read[:, :FILL],
            rectilinearity,
            (1 - rectilinearity) * (sides.shape[1] > 4),
            read[:, UNSEEN] * np.maximum(np.log(0.5) - read[:, SUPPORT], 0),
            np.maximum(read[:, UNSEEN] - 0.5, 0),
            np.maximum(ALIKE - read[:, SEPARATION], 0),
            ~np.any(np.all(in_view, axis=2), axis=1),
            size,
            np.minimum(size, np.log(AMPLE)),
            np.log(np.abs(steps_of(hulls)).mean(axis=1) / spans),
            np.ones(len(hulls)),
        ]
    )


def sides_of(rings: np.ndarray) -> np.ndarray:
    """From (..., corners, 2) to each side's previous corner, start and end."""
    count = rings.shape[-2]
    return np.ascontiguousarray(rings[..., (np.arange(count)[:, None] + [-1, 0, 1]) % count, :])


@kernel(fastmath=True)
def _read(
    support: np.ndarray,
    colours: np.ndarray,
    bins: np.ndarray,
    hulls: np.ndarray,
    sides: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    cues = np.zeros((len(hulls), FILL + 1))
    for index in range(len(hulls)):
        cue, outline, arm = cues[index], sides[index], max(3, int(CORNER_ARM * spans[index]))
        around, changes, perimeter = np.zeros(LEVELS**3), np.zeros((2, 3)), 0.0
        for side in outline:
            perimeter += _along_side(support, colours, bins, side, arm, cue, changes, around)
            _at_corner(support, side, arm, 1 / len(outline), cue)
        for at in range(BRIGHTER + 1):
            cue[at] /= perimeter
        _compare(_inside(support[0], bins, hulls[index], outline), around, len(outline) > 4, cue)
    return cues


@kernel(inline=True, borrows=True)
def _norm(colour: np.ndarray) -> float:
    return np.sqrt(colour[0] ** 2 + colour[1] ** 2 + colour[2] ** 2)


@kernel(inline=True, borrows=True)
def _pixel(table: np.ndarray, point: complex) -> tuple[int, int]:
    rows, cols = table.shape
    return min(max(int(point.imag), 0), rows - 1), min(max(int(point.real), 0), cols - 1)


@kernel(inline=True, borrows=True)
def _heading(side: np.ndarray, end: int, directions: int) -> tuple[complex, complex, float, int]:
    """From a side's start towards another of its points: start, unit step, length, direction."""
    dx, dy = side[end, 0] - side[1, 0], side[end, 1] - side[1, 1]
    length, direction = np.hypot(dx, dy), round(np.arctan2(dy, dx) * directions / np.pi)
    unit = complex(dx / length, dy / length)
    return complex(side[1, 0], side[1, 1]), unit, length, direction % directions


@kernel(fastmath=True, borrows=True)
def _along_side(
    support: np.ndarray,
    colours: np.ndarray,
    bins: np.ndarray,
    side: np.ndarray,
    arm: int,
    cue: np.ndarray,
    changes: np.ndarray,
    around: np.ndarray,
) -> float:
    """Add one side to the first cues, weighted by its length, and count the colours `around` it.

    The rows of `changes` sum a piece's colour change at one and at two depths.
    """
    start, unit, length, direction = _heading(side, 2, len(support))
    points = max(1, min(int(length / (1.5 * PIECES)), PIECE_POINTS))
    stride, inward = length / (PIECES * points), unit * 1j
    for piece in range(PIECES):
        seen = 0
        for index in range(piece * points, (piece + 1) * points):
            point = start + unit * (stride * (index + 0.5))
            value = support[direction][_pixel(bins, point)]
            cue[SUPPORT] += np.log(abs(value) + GAP) * stride
            if value < 0:
                cue[UNSEEN] += stride
                continue
            seen += 1
            around[bins[_pixel(bins, point - inward * DEPTH)]] += 1
            around[bins[_pixel(bins, point - inward * (DEPTH + arm))]] += 1
            for row in range(2):
                inner = _pixel(bins, point + inward * (DEPTH * (row + 1)))
                outer = _pixel(bins, point - inward * (DEPTH * (row + 1)))
                for channel in range(3):
                    changes[row, channel] += colours[channel][inner] - colours[channel][outer]
        _end_piece(changes, seen, length / PIECES, cue)
    return length


@kernel(fastmath=True, borrows=True)
def _end_piece(changes: np.ndarray, seen: int, length: float, cue: np.ndarray) -> None:
    near, far, plain = _norm(changes[0]), _norm(changes[1]), PLAIN_STEP * max(seen, 1)
    cue[STEP] += length * np.log((near / (near + plain) if seen else UNKNOWN) + GAP / 2)
    cue[SHARPNESS] += length * (min(near / (far + plain / 5), 1.0) if seen else 2 * UNKNOWN)
    cue[BRIGHTER] += length * changes[0, 0] / (near + plain / 2)
    for channel in range(3):
        changes[0, channel] = changes[1, channel] = 0


@kernel(fastmath=True, borrows=True)
def _at_corner(
    support: np.ndarray, side: np.ndarray, arm: int, share: float, cue: np.ndarray
) -> None:
    """Read both arms of the corner where a side starts, and their continuations past it."""
    weaker = 1.0
    for end in range(0, 3, 2):
        corner, unit, length, direction = _heading(side, end, len(support))
        plane, before, past = support[direction], 0.0, 0.0
        for step in range(arm):
            before += abs(plane[_pixel(plane, corner + unit * min(step + 1.5, length))])
            past += abs(plane[_pixel(plane, corner - unit * (step + 3.5))])
        weaker = min(weaker, before / arm)
        cue[OVERSHOOT] += share * past / (2 * arm)
    cue[CORNERS] += share * weaker


@kernel(fastmath=True)
def _inside(
    plane: np.ndarray, bins: np.ndarray, hull: np.ndarray, outline: np.ndarray
) -> np.ndarray:
    """Count the colours at the points of a grid over the hull that are seen and in the outline."""
    within = np.zeros(LEVELS**3)
    for index in range(GRID * GRID):
        u, v = (index // GRID + 1) / (GRID + 1), (index % GRID + 1) / (GRID + 1)
        a, b, c, d = (1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v
        x = a * hull[0, 0] + b * hull[1, 0] + c * hull[2, 0] + d * hull[3, 0]
        y = a * hull[0, 1] + b * hull[1, 1] + c * hull[2, 1] + d * hull[3, 1]
        pixel = _pixel(bins, complex(x, y))
        if plane[pixel] >= 0 and (len(outline) == 4 or _contains(outline, x, y)):
            within[bins[pixel]] += 1
    return within


@kernel(fastmath=True, borrows=True)
def _compare(within: np.ndarray, around: np.ndarray, notched: bool, cue: np.ndarray) -> None:
    """Fill in the cues that come from the colour counts inside and outside."""
    inner, outer, common, inner_squares, outer_squares = 0.0, 0.0, 0.0, 0.0, 0.0
    for at in range(len(around)):
        inner, inner_squares = inner + within[at], inner_squares + within[at] ** 2
        outer, outer_squares = outer + around[at], outer_squares + around[at] ** 2
        common += np.sqrt(around[at] * within[at])
    cue[FILL] = inner / GRID**2
    if inner and outer:
        cue[SEPARATION] = 1 - common / np.sqrt(inner * outer)
        variety = inner**2 / inner_squares / (outer**2 / outer_squares)
        cue[PATCHWORK] = max(np.log(variety), 0.0) if notched else 0.0


@kernel(inline=True, borrows=True)
def _contains(outline: np.ndarray, x: float, y: float) -> bool:
    inside = False
    for side in outline:
        x0, y0, x1, y1 = side[1, 0], side[1, 1], side[2, 0], side[2, 1]
        if (y0 > y) != (y1 > y):
            inside ^= x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
    return inside
