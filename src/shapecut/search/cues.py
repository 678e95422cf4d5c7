"""Measurements that tell a real object's outline from an accidental one, and their weights."""

import numpy as np

from .._jit import kernel
from .evidence import LEVELS, UNKNOWN, Evidence
from .rings import frame_angle, l2_over_l1, quad_areas, steps_of

# A candidate's score is the sum of weight times cue: log-odds against there being no object.
# The weights are a logistic fit to pages, roofs, generated shapes and pictures of nothing.
WEIGHTS = {
    "support": 7.8,  # Mean log edge support, so that a gap costs more than a faint stretch.
    "step": -2.1,  # Mean log change of colour across the outline: a thin line bounds nothing.
    "sharpness": 7.5,  # How much of that change is right at the outline. Clouds have little.
    "unseen": 3.5,  # The share of the outline beyond the image or on nodata.
    "brighter": 2.8,  # Paper and roofs are usually lighter than desks and shadows.
    "agreement": 0.7,  # Whether the colour changes in the same way all round.
    "corners": 16.3,  # Support on both arms of each corner, which a disc lacks.
    "overshoot": -26.5,  # Support past the corners: the sides belong to something larger.
    "separation": 8.8,  # How little the colours inside and round about have in common.
    "rectilinearity": 40.8,  # Euclidean over l1 perimeter, in the outline's own frame.
    "mostly unseen": -24.1,  # The unseen share beyond a half: one edge makes no object.
    "size": 0.7,  # Log share of the working image.
    "smallness": 3.3,  # The same up to `AMPLE` only, since small outlines arise by chance.
    "elongation": -6.9,
    "sides": 1.1,  # Log of their number over four.
    "constant": -38.6,
}
# The cues that the kernels read from the image come first. Their last column is no cue but the
# share of the hull that is inside the outline and in view.
SUPPORT, STEP, SHARPNESS, UNSEEN, BRIGHTER, AGREEMENT, CORNERS, OVERSHOOT, SEPARATION, FILL = range(
    10
)

AMPLE = 0.1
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
    spans = np.sqrt(quad_areas(hulls))
    read = _read(evidence.support, evidence.colours, evidence.bins, hulls, sides, spans)
    size = np.log(np.maximum(read[:, FILL] * spans**2, 1) / evidence.valid.size)
    return np.column_stack(
        [
            read[:, :FILL],
            l2_over_l1(steps, frame_angle(steps)),
            np.maximum(read[:, UNSEEN] - 0.5, 0),
            size,
            np.minimum(size, np.log(AMPLE)),
            np.log(np.abs(steps_of(hulls)).mean(axis=1) / spans),
            np.broadcast_to([np.log(sides.shape[1] / 4), 1], (len(hulls), 2)),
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
        around, changes, perimeter = np.zeros(LEVELS**3), np.zeros((3, 3)), 0.0
        for side in outline:
            perimeter += _along_side(support, colours, bins, side, arm, cue, changes, around)
            _at_corner(support, side, arm, 1 / len(outline), cue)
        cue[BRIGHTER], cue[AGREEMENT] = changes[2, 0], _norm(changes[2])
        for at in range(AGREEMENT + 1):
            cue[at] /= perimeter
        cue[SEPARATION], cue[FILL] = _inside(support[0], bins, hulls[index], outline, around)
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

    The rows of `changes` sum a piece's colour change at one and at two depths, and the
    direction of the change over all pieces.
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
    for channel in range(3):
        changes[2, channel] += length * changes[0, channel] / (near + plain / 2)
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
    plane: np.ndarray, bins: np.ndarray, hull: np.ndarray, outline: np.ndarray, around: np.ndarray
) -> tuple[float, float]:
    """Compare the colours on a grid in the outline with those `around` it: separation, and fill."""
    within, seen = np.zeros(len(around)), 0
    for index in range(GRID * GRID):
        u, v = (index // GRID + 1) / (GRID + 1), (index % GRID + 1) / (GRID + 1)
        a, b, c, d = (1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v
        x = a * hull[0, 0] + b * hull[1, 0] + c * hull[2, 0] + d * hull[3, 0]
        y = a * hull[0, 1] + b * hull[1, 1] + c * hull[2, 1] + d * hull[3, 1]
        pixel = _pixel(bins, complex(x, y))
        if plane[pixel] >= 0 and (len(outline) == 4 or _contains(outline, x, y)):
            seen += 1
            within[bins[pixel]] += 1
    common, outside = 0.0, 0.0
    for at in range(len(around)):
        common += np.sqrt(around[at] * within[at])
        outside += around[at]
    return 1 - common / np.sqrt(seen * outside) if seen * outside else 0.0, seen / GRID**2


@kernel(inline=True, borrows=True)
def _contains(outline: np.ndarray, x: float, y: float) -> bool:
    inside = False
    for side in outline:
        x0, y0, x1, y1 = side[1, 0], side[1, 1], side[2, 0], side[2, 1]
        if (y0 > y) != (y1 > y):
            inside ^= x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
    return inside
