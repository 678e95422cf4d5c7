"""Moves walls onto the picture's full-resolution edges.

The picture is read only along short profiles across each wall, so the cost follows the number of
walls and not the size of the image. Lengths are in cells of the view unless a name says pixels.
"""

import cmath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image.picture import Picture
from .view import View
from .walls import Ring, Wall, join, straight_runs, without_kinks

PIECES = 8  # Stretches of a wall, each of which finds the edge by itself.
PROFILES = (2, 12)  # Averaged in each piece: about one in three pixels, within these limits.
DEPTH = 6  # Samples to each side of the wall.
REACH = 1.5  # How far off the cut may have left a wall.
FINEST_PIXELS = 0.5  # The step between samples in the last pass.
MAX_PASSES = 7
TRUST = 3.0  # In samples: the spread of the belief that the wall is already in place.
TRUST_SHARE = 0.03  # That spread is at most this share of the object's width.
EDGE_DOUBT = 8.0  # In samples, for an edge of one usual step: a faint edge moves its wall less.
BORDER_STEP = 2.0  # The image's border counts as an edge of this many usual steps.
STRAY = 0.7  # In samples: a piece whose edge is farther from the wall's curve saw something else.
# A wall leaves the square, or bends, only where nearly all its pieces agree that it departs by
# more than both so many pixels and such a share of its length.
SLANT_PIXELS, SLANT_SHARE = 3.0, 0.015
BOW_PIXELS, BOW_SHARE = 1.0, 0.01
KINK = 0.7  # A bend that shrinks to this share of the least that is made is straightened again.
STAIR_REACH = 2.0  # The l1 cut follows a slight slant in steps that stray this far from it.
LEAST_RISE = 2.0  # A slant that the picture does not confirm must rise this much to be kept.
FAINT, FAINT_SLANT = 1.0, 0.15  # On an edge below a usual step, it must be this many radians.
SHORTEST_PIXELS = 16  # The pieces of a shorter wall see the same pixels, and agree for nothing.
NEARLY_SQUARE = 0.06  # Radians. Walls this near an axis have a say in where the axes lie.
STIFFNESS = 0.1  # Against turning the frame on the word of a few faint pieces.

_ALONG = (2 * np.arange(PIECES) + 1) / PIECES - 1
_BASIS = np.stack([np.ones(PIECES), _ALONG, _ALONG**2], axis=1)
_DEPTHS = np.arange(-DEPTH, DEPTH + 1)


class Edge(NamedTuple):
    """What the picture shows near one wall. Offsets are to the wall's right as displayed."""

    offset: float
    """Of the strongest edge parallel to the wall."""
    middle: float
    tilt: float
    bow: float
    """The pieces' own curve is ``middle + tilt * t + bow * t**2`` at `t` from the middle."""
    weight: float
    clean: bool
    """Whether the pieces agree on one curve."""
    faint: bool


def snap(picture: Picture, view: View, rings: list[Ring], width: float) -> tuple[list[Ring], float]:
    """Fit rings of walls to the edges. Also give the angle by which their axes left the grid's."""
    pixel = float(1 / np.linalg.norm(view.frame.matrix, axis=0).min())
    finest = FINEST_PIXELS * pixel
    step, turn = max(REACH / DEPTH, finest), 0.0
    trust = min(TRUST, TRUST_SHARE * width / step)
    rings = [_without_stairs(picture, view, ring, step, pixel) for ring in rings]
    for _ in range(MAX_PASSES):
        walls = [wall for ring in rings for wall in ring]
        if not walls:
            break
        edges = _edges(picture, view, walls, step, pixel, trust)
        turn += _common_tilt(walls, edges, turn, pixel)
        pairs = zip(walls, edges, strict=True)
        moved = [[_moved(*next(pairs), turn, pixel, step) for _ in ring] for ring in rings]
        joined = [join([wall for parts in ring for wall in parts]) for ring in moved]
        rings = [without_kinks(ring, KINK * max(BOW_PIXELS * pixel, 2 * step)) for ring in joined]
        bent = any(len(parts) > 1 for ring in moved for parts in ring)
        if step <= finest and not bent and rings == joined:
            break
        step = max(step / 3, finest)
    return rings, turn


def _without_stairs(picture: Picture, view: View, ring: Ring, step: float, pixel: float) -> Ring:
    """Replace each staircase by one slanted wall, if the picture shows one straight edge there."""
    stairs = [run for run in straight_runs(ring, STAIR_REACH) if run[1].length > STAIR_REACH]
    if not stairs:
        return ring
    edges = _edges(picture, view, [slant for _, slant in stairs], step, pixel, TRUST)
    walls = dict(enumerate(ring))
    for (run, slant), edge in zip(stairs, edges, strict=True):
        if edge.clean and not _is_bent(edge, slant, pixel, step):
            walls[run[0]] = slant
            for k in run[1:]:
                del walls[k]
    return ring if len(walls) == len(ring) else join(list(walls.values())) or ring


def _edges(
    picture: Picture, view: View, walls: list[Wall], step: float, pixel: float, trust: float
) -> list[Edge]:
    lengths = np.array([wall.length for wall in walls])
    halves = np.maximum(lengths / 2 - 2 * step, lengths / 4)  # Corners blur the edge.
    count = int(np.clip(lengths.max() / pixel / PIECES / 3, *PROFILES)) * PIECES
    along = halves[:, np.newaxis] * ((2 * np.arange(count) + 1) / count - 1)
    local = along[..., np.newaxis] + 1j * step * np.arange(-DEPTH - 1, DEPTH + 2)
    middles, directions = np.array([(w.middle, w.direction) for w in walls]).T[..., None, None]
    strength = _strength(picture, view, middles + directions * local)
    profile = np.sqrt(strength).mean(axis=1) ** 2
    offsets, _ = _peaks(profile, _DEPTHS / trust)
    places, heights = _peaks(strength, (_DEPTHS - offsets[:, np.newaxis, np.newaxis]) / TRUST)
    certainty = (trust * heights.mean(axis=1) / EDGE_DOUBT) ** 2
    offsets *= certainty / (1 + certainty)
    curves, agreement = _robust_curves(places, heights)
    middle, tilt, bow = curves.T * step / [halves**0, halves, halves**2]
    weights = (agreement * np.minimum(heights, 1)).mean(axis=1) ** 4 * halves**3
    clean = np.count_nonzero((agreement > 0.5) & (heights > 0), axis=1) >= PIECES - 1
    clean &= lengths >= SHORTEST_PIXELS * pixel
    columns = (offsets * step, middle, tilt, bow, weights, clean, heights.mean(axis=1) < FAINT)
    return [Edge(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _strength(picture: Picture, view: View, points: NDArray[np.complex128]) -> NDArray:
    """The size of the step across (walls, profiles, depths) points, averaged in each piece."""
    frame = view.frame
    places = [
        (points * complex(across, -down)).real + (origin - (down + across) / 2)
        for (down, across), origin in zip(frame.matrix, frame.origin, strict=True)
    ]
    values = _interpolate(picture, places)
    pieces = (len(points), PIECES, -1, points.shape[-1])
    means = values.reshape(*pieces, picture.bands).mean(axis=2) @ view.whitening.T
    strength = np.linalg.norm(means[:, :, 2:] - means[:, :, :-2], axis=-1)
    strength[np.isnan(strength)] = 0
    limits = zip(places, picture.shape, strict=True)
    beyond = np.max([np.abs(at - (size - 1) / 2) - size / 2 for at, size in limits], axis=0)
    if beyond.max() > 0:
        outside = (beyond > 0).reshape(pieces).mean(axis=2)
        crossing = np.abs(outside[..., 2:] - outside[..., :-2])
        strength = strength * (1 - outside[..., 1:-1]) + BORDER_STEP * crossing
    return strength


def _peaks(strength: NDArray, distance: NDArray) -> tuple[NDArray, NDArray]:
    """The place and height of the best peak along the last axis, nearer ones preferred."""
    before, here, after = strength[..., :-2], strength[..., 1:-1], strength[..., 2:]
    nearness = np.exp(-0.5 * distance[..., 1:-1] ** 2)
    worth = ((here >= before) & (here >= after)) * here * nearness
    best = worth.reshape(-1, worth.shape[-1]).argmax(axis=1)
    rows = strength.reshape(len(best), -1)
    low, top, high = rows[np.arange(len(best)), best + np.arange(3)[:, np.newaxis]]
    found = worth.max(axis=-1).ravel() > 1e-3
    place = best + 1 - DEPTH + (high - low) / (2 * np.maximum(2 * top - low - high, 1e-9))
    return (place * found).reshape(worth.shape[:-1]), (top * found).reshape(worth.shape[:-1])


def _robust_curves(places: NDArray, heights: NDArray) -> tuple[NDArray, NDArray]:
    """Fit a parabola to each wall's pieces, and rate from 0 to 1 how each piece agrees with it."""
    heights = heights / (heights.max(axis=1, keepdims=True) + 1e-9)
    agreement = np.ones_like(places)
    for _ in range(3):
        weighted = _BASIS.T * (heights * agreement)[:, np.newaxis]
        normal = weighted @ _BASIS + 1e-3 * np.eye(3)
        curves = np.linalg.solve(normal, weighted @ places[..., np.newaxis])[..., 0]
        agreement = 1 / (1 + ((places - curves @ _BASIS.T) / STRAY) ** 2)
    return curves, agreement


def _is_slant(tilt: float, wall: Wall, pixel: float) -> bool:
    return abs(tilt) > max(SLANT_PIXELS * pixel / wall.length, SLANT_SHARE)


def _is_bent(edge: Edge, wall: Wall, pixel: float, step: float) -> bool:
    least = max(BOW_PIXELS * pixel, BOW_SHARE * wall.length, 2 * step)
    return abs(edge.bow) * (wall.length / 2) ** 2 > least


def _to_axis(wall: Wall, turn: float) -> float:
    """The smallest turn that lays a wall along one of the axes."""
    return cmath.phase((cmath.rect(1, turn) / wall.direction) ** 4) / 4


def _common_tilt(walls: list[Wall], edges: list[Edge], turn: float, pixel: float) -> float:
    """The mean tilt from the axes of the edges that agree with their weighted median."""
    votes = [
        (edge.tilt - _to_axis(wall, turn), edge.weight, wall)
        for wall, edge in zip(walls, edges, strict=True)
        if abs(_to_axis(wall, turn)) < NEARLY_SQUARE
    ]
    if not votes:
        return 0.0
    votes.sort(key=lambda vote: vote[0])
    running = np.cumsum([weight for _, weight, _ in votes])
    median = votes[int(np.searchsorted(running, running[-1] / 2))][0]
    agreeing = [(t, weight) for t, weight, wall in votes if not _is_slant(t - median, wall, pixel)]
    doubt = STIFFNESS * sum((wall.length / 2) ** 3 for wall in walls) / len(walls)
    return sum(t * weight for t, weight in agreeing) / (sum(w for _, w in agreeing) + doubt)


def _moved(wall: Wall, edge: Edge, turn: float, pixel: float, step: float) -> list[Wall]:
    """The wall on its edge: square if it can be, else slanted, and in two if the edge bends."""
    half, direction = wall.length / 2, wall.direction
    bend = edge.bow * half**2

    def point(along: float, across: float) -> complex:
        return wall.middle + direction * complex(along, across)

    if edge.clean and _is_bent(edge, wall, pixel, step):
        start, end = (point(t, edge.middle + edge.tilt * t + bend) for t in (-half, half))
        return [Wall(start, point(0, edge.middle), False), Wall(point(0, edge.middle), end, False)]
    to_axis = _to_axis(wall, turn)
    least = max(LEAST_RISE, SLANT_PIXELS * pixel, edge.faint * FAINT_SLANT * wall.length)
    if edge.clean and _is_slant(edge.tilt - to_axis, wall, pixel):
        centre, tilt, square = point(0, edge.middle + bend / 3), edge.tilt, False
    elif wall.square or edge.clean or abs(to_axis) * wall.length < least:
        centre, tilt, square = point(0, edge.offset), to_axis, True
    else:
        centre, tilt, square = point(0, edge.offset), 0.0, False
    reach = direction * cmath.rect(half, tilt)
    return [Wall(centre - reach, centre + reach, square)]


def _interpolate(picture: Picture, places: list[NDArray]) -> NDArray[np.float32]:
    """Read a picture between its pixels, as (..., C), with its edge repeated."""
    picks, shares = [], []
    for at, size in zip(places, picture.shape, strict=True):
        before = np.floor(at)
        picks.append(np.add.outer([0, 1], before.astype(np.intp)).clip(0, size - 1))
        shares.append((at - before).astype(np.float32)[..., np.newaxis])
    values = picture.scaled((picks[0][:, np.newaxis], picks[1]))
    for share in shares:
        values = values[0] + share * (values[1] - values[0])
    return values
