"""`scan`: find the pages in a photograph or on a flatbed, and flatten each."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count
from ..image.picture import ChannelAxis, Picture, as_picture
from ..result import Segment
from ..search.candidate import SURE_SCORE, Limits
from ..search.figure import Figure
from ..search.rings import steps_of
from ..search.scales import search
from .perspective import flatten, true_aspect

MOST_PAGES = 64
SMALLEST = 0.008  # Of the picture's area: a stamp on an A4 flatbed.
OVERLAP = 0.2  # A further page may lie this much on a better one; more, and it is print on it.
CLEAR_SCORE = 0.0  # Enough for a further page that lies clear: a lost print is worse than a spare.
# One that meets the border or another page may be a stripe of the desk, and must score within
# this of the best.
BEHIND = 7.0


@dataclass(frozen=True, eq=False)
class Page:
    """One flattened page, card or print.

    Attributes
    ----------
    image : ndarray
        At full resolution, with the source's dtype and any channels last.
    corners : (4, 2) ndarray
        (x, y) in the source, clockwise from the one that became the top left. A corner that is
        torn off or out of view is where its two sides would meet.
    confidence : float
        In [0, 1]. Low if this may be no page, or if the view leaves its aspect in doubt.
    segment : Segment
        Its place in the source.
    """

    image: np.ndarray = field(repr=False)
    corners: np.ndarray
    confidence: float
    segment: Segment = field(repr=False)


def scan(
    image: ArrayLike,
    max_pages: int | None = None,
    *,
    focal_length: float | None = None,
    channel_axis: ChannelAxis = "auto",
) -> list[Page]:
    """Find pages, cards or prints, and flatten each with its true proportions.

    Parameters
    ----------
    image : array_like
        A photograph or a flatbed scan, grey or colour.
    max_pages : int, optional
        Keep only the best so many. By default: the best, and every other that is sure.
    focal_length : float, optional
        The lens in 35 mm terms, as EXIF gives it; an image from `shapecut.read` brings its own.
        Otherwise it is estimated from the corners.
    channel_axis : int, None or "auto"
        The axis that holds channels.

    Returns
    -------
    list of Page
        In reading order, and empty if there is none. Each is turned by less than 45 degrees; the
        text is not read to tell which way is up.

    Examples
    --------
    >>> from shapecut.samples.rectilinear import photographed_page
    >>> (page,) = scan(photographed_page(aspect=0.5).image)
    >>> round(page.image.shape[1] / page.image.shape[0], 1)
    0.5
    """
    if max_pages is not None:
        check_count("max_pages", max_pages)
    if focal_length is not None and not 0 < focal_length < math.inf:
        raise ValueError(f"focal_length must be positive millimetres, got {focal_length!r}")
    focal_length = focal_length or getattr(image, "focal_length", None)
    picture = as_picture(image, ndim=2, channel_axis=channel_axis)
    least = SMALLEST * math.prod(picture.shape)
    limits = Limits(least, math.inf, notches=False)
    figures = search(picture, max_pages or MOST_PAGES, limits, finest=least)
    pages = [_page(picture, figure, focal_length) for figure in _separate(figures)[:max_pages]]
    return [
        replace(
            page,
            image=page.image[..., 0] if np.ndim(image) == 2 else page.image,
            segment=replace(page.segment, id=number),
        )
        for number, page in enumerate(_reading_order(list(filter(None, pages))), 1)
    ]


def _separate(figures: list[Figure]) -> list[Figure]:
    """The best figure, and those others that are pages too."""
    kept = figures[:1]
    for figure in figures[1:]:
        in_view = ((figure.corners > 0) & (figure.corners < figure.image_shape[::-1])).all()
        clear = in_view and not any(map(figure.touches, kept))
        least = CLEAR_SCORE if clear else max(SURE_SCORE, kept[0].score - BEHIND)
        apart = all(figure.shared(k) <= OVERLAP * min(figure.area, k.area) for k in kept)
        if figure.score > least and apart:
            kept.append(figure)
    return kept


def _page(picture: Picture, figure: Figure, focal_length: float | None) -> Page | None:
    corners = figure.fitted_corners(picture)
    steps = steps_of(corners)
    headings = steps / abs(steps)
    corners = np.roll(corners, -int((headings - np.roll(headings, 2)).real.argmax()), axis=0)
    if (segment := figure.quadrilateral(picture, corners)) is None:
        return None
    pixel = np.divide(picture.spacing, min(picture.spacing))  # A fax's pixels are not square.
    aspect, certainty = true_aspect(corners * pixel[::-1], pixel * picture.shape, focal_length)
    segment = replace(segment, confidence=segment.confidence * min(certainty, 1.0))
    return Page(flatten(picture.data, corners, aspect), corners, segment.confidence, segment)


def _reading_order(pages: list[Page]) -> list[Page]:
    """Row by row. A row is the topmost page left and those whose centres are level with it."""
    left, ordered = sorted(pages, key=lambda page: page.corners[:, 1].mean()), []
    while left:
        bottom = left[0].corners[:, 1].max()
        row = [page for page in left if page.corners[:, 1].mean() <= bottom]
        ordered += sorted(row, key=lambda page: page.corners[:, 0].mean())
        left = left[len(row) :]
    return ordered
