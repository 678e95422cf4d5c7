"""`find_rectilinear`: the search behind a checked, public call."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count
from ..image.picture import ChannelAxis, as_picture
from ..result import Segment
from .candidate import Crowd, Limits
from .scales import search

DEFAULT_SMALLEST = {2: 1 / 60, 3: 1 / 12}  # Of the image's side; time grows as this falls.
LEAST_SIDE = 6  # Pixels. A smaller square cannot be told from a disc.
SLACK = 1.3  # Areas at the working size are rough, so the exact bounds are applied last.


def find_rectilinear(
    image: ArrayLike,
    max_objects: int = 1,
    *,
    min_area: float | None = None,
    max_area: float | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
) -> list[Segment]:
    """Find objects with straight sides and square corners, at any angle and with no prompt.

    In a volume it finds axis-aligned boxes.

    Parameters
    ----------
    image : array_like
        Grey, colour or multi-band, 2-D or 3-D. NaN and masked pixels carry no evidence.
    max_objects : int
        The most to return. Smaller scales are searched only while sure objects are lacking, so
        asking for more than there are takes longest.
    min_area, max_area : float, optional
        Bounds on an object's area or volume, in the units of `spacing`. Without `min_area` the
        search goes down to about a sixtieth of the image's side (a twelfth in 3-D).
    spacing : sequence of float, optional
        The size of a pixel along each spatial axis.
    channel_axis : int, None or "auto"
        The axis that holds channels.

    Returns
    -------
    list of Segment
        Best first, and empty if there is nothing. Objects may overlap. Each has a `mask`,
        `polygon`, `confidence`, `angle` and `rectilinearity`.

    Examples
    --------
    >>> from shapecut.samples.rectilinear import noisy_shape
    >>> (found,) = find_rectilinear(noisy_shape("L", angle=20).image)
    >>> round(found.angle), len(found.polygon.exterior.coords) - 1
    (20, 6)
    """
    check_count("max_objects", max_objects)
    picture = as_picture(image, channel_axis=channel_axis, spacing=spacing)
    limits = _limits(min_area, max_area, math.prod(picture.spacing))
    rough = Limits(max(limits.least / SLACK, LEAST_SIDE**picture.ndim), limits.most * SLACK)
    default = math.prod(picture.shape) * DEFAULT_SMALLEST[picture.ndim] ** picture.ndim
    finest = min(default, limits.most / 4) if min_area is None else limits.least
    crowd = Crowd(search(picture, max_objects, rough, finest=finest))
    found: list[Segment] = []
    for candidate in crowd.members:
        near = [other for other in crowd.near(candidate.window) if other is not candidate]
        segment = candidate.finish(picture, near)
        if segment and limits.admit(float(np.count_nonzero(segment.patch))):
            found.append(replace(segment, id=len(found) + 1))
        if len(found) == max_objects:
            break
    return found


def _limits(min_area: float | None, max_area: float | None, pixel: float) -> Limits:
    least, most = min_area or 0, math.inf if max_area is None else max_area
    if not 0 <= least < math.inf:
        raise ValueError(f"min_area must be finite and at least 0, got {min_area!r}")
    if not (most > 0 and most >= least):
        raise ValueError(f"max_area must be positive and at least min_area, got {max_area!r}")
    return Limits(max(least / pixel, 1), most / pixel)
