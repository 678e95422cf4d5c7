"""Boxes to try when the prompt gives no size: from the detector, or round the clicks."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..engine.prompt import Prompt, Region
from ..image import windows
from ..image.frame import Frame
from ..image.picture import Picture
from ..plain.prior import PlainPrior
from .detector import Detector, Sighting
from .estimate import Estimate
from .model import Model
from .sizes import Sizes, proportions
from .space import ShapeSpace
from .view import Box

GUESS_CELLS = 96**2
SPECK = 0.15  # Of the largest piece of a guess.
CLICK_OFFSET = 0.28  # Of a box: how far from its centre a click is supposed to be.
TILE_OBJECTS = {2: 10, 3: 6}  # Along each side of what is swept at once, which bounds the memory.
CANDIDATES = 4  # Places that the coarse rounds look into.
# A box may be looser than the rounds can tell. Unless their estimate's rating is convincing, the
# detector tries these shares of its size, and has its way if it rates one this many times higher.
CONVINCING, LOOSE_SHARES, BETTER = 1.3, (0.74, 0.86), 1.1
CENTRED = 0.07  # Of the drawn box.
SAME_PLACE = 0.6  # Overlap of two boxes.


def boxes(model: Model, picture: Picture, prompt: Prompt) -> list[Box]:
    """Tight boxes, one of which should be near the object's."""
    points = prompt.seeds.inside if prompt.seeds else np.zeros((0, picture.ndim), np.intp)
    clicks = Box.round(points.T) if len(points) else None
    guessed = [
        box for guess in (prompt.mask, prompt.probability) if guess and (box := _main_box(guess))
    ]
    if guessed:
        found = guessed[:1]
    elif prompt.gives_size and not clicks:
        return []
    elif model.appearance:
        found = [
            one.box
            for one in _sightings(
                model.appearance.detector, model.space, model.sizes, picture, clicks
            )
        ]
    else:
        found = _round_clicks(model, picture, prompt, clicks) if clicks else []
    return [box.joined(clicks) for box in found or [clicks]] if clicks else found


def better_within(detector: Detector, estimate: Estimate) -> list[Box]:
    """A smaller box in the drawn one that the detector prefers to the estimate, if there is one."""
    source, drawn, rating = estimate.source, estimate.drawn, estimate.rated_by(detector)
    if rating >= CONVINCING:
        return []
    turn = estimate.turn
    sides = np.ptp(turn.T @ (estimate.points * np.array(source.spacing)[:, None]), axis=1) + min(
        source.spacing
    )
    found = [
        one for share in LOOSE_SHARES for one in detector.sweep(source, drawn, share * sides, turn)
    ]
    best = max(found, key=lambda one: one.score)
    # A box to one side is more likely the part of an object that an occluder has split off.
    off_centre = np.abs(best.box.low + best.box.high - drawn.low - drawn.high) / 2 / drawn.size
    better = (
        off_centre.max() < CENTRED and detector.score(source, best.corners, turn) > BETTER * rating
    )
    return [best.box] if better else []


def _main_box(guess: Region) -> Box | None:
    """The box of a guess without its stray specks."""
    window = guess.bounds()
    if window is None:
        return None
    frame = Frame.over(window, cells=GUESS_CELLS)
    shares = guess.on(frame)
    pieces, _ = ndimage.label(shares >= shares.max() / 2)
    sizes = np.bincount(pieces.ravel(), pieces.ravel() > 0)
    return Box.of(
        frame.window(
            windows.stops(window).tolist(), windows.bounds((sizes >= SPECK * sizes.max())[pieces])
        )
    )


def _round_clicks(model: Model, picture: Picture, prompt: Prompt, clicks: Box) -> list[Box]:
    """The region that grows from the clicks, and boxes of the usual sizes that hold them."""
    grown = PlainPrior().outline(picture, prompt)
    window = windows.bounds(grown.labels)
    found = [Box.of(windows.shift(window, grown.window))] if window else []
    ladder, ratios = model.sizes.ladder(picture), proportions(model.space)[0]
    offsets = np.vstack([np.zeros(picture.ndim), np.eye(picture.ndim), -np.eye(picture.ndim)])
    for size in np.unique(np.quantile(ladder, (0.25, 0.7), method="nearest")):
        sides = np.maximum(size * ratios / picture.spacing, clicks.size)
        centres = (clicks.low + clicks.high) / 2 + CLICK_OFFSET * offsets * (sides - clicks.size)
        found += [Box(centre - sides / 2, centre + sides / 2) for centre in centres]
    return found


def _sightings(
    detector: Detector, space: ShapeSpace, sizes: Sizes, picture: Picture, clicks: Box | None
) -> list[Sighting]:
    """The detector's best distinct places; if there are clicks, only those that hold them."""
    whole = Box.of(windows.whole(picture.shape))
    found: list[Sighting] = []
    for size, ratios, turn in itertools.product(
        sizes.ladder(picture), proportions(space), space.freedom.sparse_turns
    ):
        area, reach = whole, np.abs(turn) @ (size * ratios) / picture.spacing
        if clicks is not None:
            if (clicks.size > 1.2 * reach).any():
                continue
            area = Box(clicks.high - reach, clicks.low + reach).within(whole)
        for tile in _tiles(area, reach):
            found += detector.sweep(picture, tile, size * ratios, turn)
    kept: list[Sighting] = []
    for sighting in sorted(found, key=lambda one: -one.score):
        if all(sighting.box.overlap(other.box) < SAME_PLACE for other in kept):
            kept.append(sighting)
        if len(kept) == CANDIDATES:
            break
    return kept


def _tiles(area: Box, reach: NDArray[np.float64]) -> Iterator[Box]:
    """Split an area so that an object of size `reach` lies whole in some tile."""
    counts = np.ceil(area.size / (TILE_OBJECTS[len(reach)] * reach)).astype(int)
    stride = (area.size - reach) / counts
    for place in np.ndindex(*counts):
        yield Box(area.low + stride * place, area.low + stride * np.add(place, 1) + reach)
