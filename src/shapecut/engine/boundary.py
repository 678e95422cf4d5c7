"""Carries a mask from its working grid to full resolution, onto the image's own edges.

Only a narrow band around the outline is cut again. The band is covered with small tiles, which
are cut many at a time as one grid, so that the cost follows the outline and not the image.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from .prompt import Region

CERTAIN = 0.47  # Of at most 0.5: the coarse vote from which on a pixel keeps its side.
COLOUR_REACH = 2.0  # In cells: how far around the colours of the two sides are averaged.
COLOUR_NOISE = 0.05  # Sides that differ by less than this say little about a pixel.
# Gains against edge weights of at most 1, for a cell of one pixel. Both fall as cells grow, so
# that the band's total pull stays the same beside the outline's cost.
COLOUR_GAIN = 3.0
COARSE_GAIN = 3.0
EDGE_FLOOR = 0.15  # Keeps the outline smooth where edges are strong but ragged.
TILE_CELLS = 4  # A tile's side, which spans the band.
TILE_PIXELS = (12, 64)
TILE_MARGIN = 2  # Pixels of context, so that neighbouring tiles agree on their seam.
BATCH_PIXELS = 2**17  # Cut at a time, which bounds the memory and suits the processor's cache.


class Tiles(NamedTuple):
    """A window divided into equal tiles, of which those at `places` lie on the band."""

    window: Window
    size: NDArray[np.intp]
    counts: NDArray[np.intp]
    places: NDArray[np.intp]

    @property
    def corners(self) -> NDArray[np.intp]:
        return windows.starts(self.window) + self.places * self.size - TILE_MARGIN

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple((self.size + 2 * TILE_MARGIN).tolist())


def sharpen(
    picture: Picture,
    frame: Frame,
    mask: NDArray[np.bool_],
    values: NDArray[np.float32] | None = None,
) -> Region:
    """Give at full resolution a `mask` on `frame`; `values` spares sampling the picture again."""
    cells = windows.bounds(mask)
    if cells is None:
        return Region((slice(0, 0),) * mask.ndim, np.zeros((0,) * mask.ndim, bool))
    window = frame.window(picture.shape, windows.grow(cells, 2, mask.shape))
    if frame.steps.max() < 1.01 or not all(windows.shape_of(window)):
        return Region(window, frame.lift(mask, window) > 0.5)
    # Half the vote is the mask itself, so that thin parts survive the blur.
    vote = ((blur(mask, 1.0) + mask - 1) / 2).astype(np.float32)
    tiles = _tiles_on_band(frame, window, vote)
    centres = frame.to_grid(windows.starts(window) + (tiles.size - 1) / 2)
    by_tile = Frame(centres, np.linalg.inv(frame.matrix) * tiles.size, tuple(tiles.counts))
    sides = by_tile.interpolate(vote[np.newaxis])[0] > 0
    values = picture.sample(frame).values if values is None else values
    evidence = np.concatenate([_colour_test(values, vote), [vote]])
    cores = np.empty((len(tiles.places), *tiles.size), bool)
    batches = min(math.ceil(len(cores) * math.prod(tiles.shape) / BATCH_PIXELS), len(cores))
    for first in range(batches):  # Each takes tiles from all round, so all see the same contrast.
        batch = tiles._replace(places=tiles.places[first::batches])
        cores[first::batches] = _cut_tiles(picture, frame, batch, evidence)
    return Region(window, _assemble(tiles, sides, cores))


def _tiles_on_band(frame: Frame, window: Window, vote: NDArray[np.float32]) -> Tiles:
    size = np.clip(np.ceil(TILE_CELLS * frame.steps), *TILE_PIXELS).astype(np.intp)
    size = np.maximum(size, np.ceil(2 * frame.steps).astype(np.intp))
    counts = -(-np.array(windows.shape_of(window)) // size)
    band = frame.to_image(np.argwhere(np.abs(vote) < CERTAIN)) + 0.5 - windows.starts(window)
    marked = np.zeros(counts, bool)
    marked[tuple(np.clip(band // size, 0, counts - 1).astype(np.intp).T)] = True
    return Tiles(window, size, counts, np.argwhere(marked))


def _colour_test(values: NDArray[np.float32], vote: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give per cell C factors and a constant: +1/2 at the local object colour, -1/2 outside."""
    sigmas = (0, *[COLOUR_REACH] * vote.ndim)
    means = []
    for side in (vote, -vote):
        weight = np.maximum(side, 0) ** 4 + np.float32(1e-8)  # Mixed cells count for little.
        sums = blur(np.concatenate([values * weight, [weight]]), sigmas)
        means.append(sums[:-1] / sums[-1])
    inside, outside = means
    factors = (inside - outside) / (((inside - outside) ** 2).sum(axis=0) + COLOUR_NOISE**2)
    return np.concatenate([factors, [-(factors * (inside + outside)).sum(axis=0) / 2]])


def _cut_tiles(
    picture: Picture, frame: Frame, tiles: Tiles, evidence: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Cut tiles as one grid, and return them without their margins."""
    pixels = _gather(picture, tiles)
    *factors, constant, vote = frame.lift_tiles(evidence, tiles.corners, tiles.shape).swapaxes(0, 1)
    colour = sum((factor * band for factor, band in zip(factors, pixels, strict=True)), constant)
    colour = np.nan_to_num(colour, copy=False).clip(-0.5, 0.5)
    gain = (COLOUR_GAIN * colour + COARSE_GAIN * vote) / float(frame.steps.mean())
    gain[vote >= CERTAIN], gain[vote <= -CERTAIN] = np.inf, -np.inf
    stacked = (-1, *tiles.shape[1:])
    weights = contrast_weights(
        np.nan_to_num(pixels, copy=False, nan=0.5).reshape(len(pixels), *stacked),
        diagonals=picture.ndim == 2,
        spacing=picture.spacing,
        floor=EDGE_FLOOR,
    )
    for offset, weight in weights.items():
        if offset[0]:
            weight.reshape(gain.shape)[:, -1] = 0  # These edges would join one tile to the next.
    cut = GridGraph(weights).cut(gain.reshape(stacked)).reshape(gain.shape)
    return cut[(slice(None), *[slice(TILE_MARGIN, -TILE_MARGIN)] * picture.ndim)]


def _gather(picture: Picture, tiles: Tiles) -> NDArray[np.float32]:
    """Read the tiles' pixels as (C, n, ...), repeating the image's edge."""
    grid = np.ogrid[windows.whole((len(tiles.places), *tiles.shape))]
    picks = tuple(
        (corner[grid[0]] + along).clip(0, size - 1)
        for corner, along, size in zip(tiles.corners.T, grid[1:], picture.shape, strict=True)
    )
    return np.ascontiguousarray(np.moveaxis(picture.scaled(picks), -1, 0))


def _assemble(
    tiles: Tiles, sides: NDArray[np.bool_], cores: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    mask = np.zeros(tiles.counts * tiles.size, bool)
    ndim = mask.ndim
    split = mask.reshape(np.stack([tiles.counts, tiles.size], axis=1).ravel())
    by_tile = split.transpose(*range(0, 2 * ndim, 2), *range(1, 2 * ndim, 2))
    by_tile[sides] = True
    by_tile[tuple(tiles.places.T)] = cores
    return mask[windows.whole(windows.shape_of(tiles.window))]
