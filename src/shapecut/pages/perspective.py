"""The true shape of a rectangle seen in perspective, and its flattened image."""

import numpy as np
from PIL import Image

FILM_DIAGONAL = 43.27  # Millimetres, of the 35 mm frame that focal lengths are quoted for.
PHONE_FOCAL_LENGTH = 28.0
FOCAL_SPREAD = 0.35  # The standard deviation of the log focal length when it is not given,
STATED_SPREAD = 0.03  # and when it is: focusing and rounding still move it.
CORNER_ERROR = (0.2, 0.0005)  # Pixels, plus a share of the page's size for curl and distortion.
ASPECT_TOLERANCE = 0.03


def homography(corners: np.ndarray) -> np.ndarray:
    """The matrix that takes the unit square's corners, clockwise from the origin, to `corners`."""
    first, second, third, fourth = np.column_stack([corners, np.ones(4)])
    a, b, _ = np.linalg.solve(np.column_stack([second, fourth, -third]), first)
    return np.column_stack([a * second - first, b * fourth - first, first])


def true_aspect(
    corners: np.ndarray, shape: np.ndarray, focal_length: float | None
) -> tuple[float, float]:
    """A page's width over its height, and the probability that this is within tolerance.

    The right focal length makes the page's two axes perpendicular in space. That says nothing
    when two sides are parallel in the picture, so it is weighed against what phones usually have.
    """
    centred = corners - np.divide(shape[::-1], 2)
    deviations = np.linspace(-4, 4, 321)
    millimetres = (focal_length or PHONE_FOCAL_LENGTH) * np.exp(
        deviations * (STATED_SPREAD if focal_length else FOCAL_SPREAD)
    )
    focals = millimetres * np.linalg.norm(shape) / FILM_DIAGONAL
    cosines, log_aspects = _axes(centred, focals)
    error = CORNER_ERROR[0] + CORNER_ERROR[1] * np.linalg.norm(np.ptp(corners, axis=0))
    nudges = error * np.eye(8).reshape(8, 4, 2)
    variances = sum((_axes(centred + nudge, focals)[0] - cosines) ** 2 for nudge in nudges)
    # Heavy tails, so that a cropped photo or a bent page does not force an absurd lens.
    weights = np.exp(-(deviations**2) / 2) / (1 + cosines**2 / variances / 4) ** 2.5
    weights /= weights.sum()
    best = log_aspects[np.searchsorted(weights.cumsum(), 0.5)]
    return float(np.exp(best)), float(weights[np.abs(log_aspects - best) <= ASPECT_TOLERANCE].sum())


def _axes(centred: np.ndarray, focals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each focal length, the cosine between the page's axes and the log of their ratio."""
    lens = np.column_stack([np.ones((len(focals), 2)), focals])
    across, down = homography(centred).T[:2, None] * lens
    width, height = np.linalg.norm([across, down], axis=2)
    return (across * down).sum(axis=1) / (width * height), np.log(width / height)


def flatten(pixels: np.ndarray, corners: np.ndarray, aspect: float) -> np.ndarray:
    """Resample the page from (rows, columns, channels), as finely as its nearest side was seen."""
    top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    height = max(left, right, top / aspect, bottom / aspect)
    size = max(round(height * aspect), 1), max(round(height), 1)
    low = np.floor(corners.min(axis=0) - 2).clip(0).astype(int)
    high = np.ceil(corners.max(axis=0) + 2).astype(int)
    crop = pixels[low[1] : high[1], low[0] : high[0]]
    coefficients = (homography(corners - low) / [*size, 1]).ravel()[:8].tolist()
    flat = np.empty((size[1], size[0], pixels.shape[2]), pixels.dtype)
    for channel in range(pixels.shape[2]):
        plane = crop[..., channel]
        source = Image.fromarray(plane if plane.dtype == np.uint8 else plane.astype(np.float32))
        warped = source.transform(
            size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC
        )
        flat[..., channel] = _like(np.asarray(warped), plane)
    return flat


def _like(values: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Keep interpolated `values` within the range of `source`, and whole if it is."""
    if values.dtype == np.uint8:
        return values
    values = values.clip(np.fmin.reduce(source, None), np.fmax.reduce(source, None))
    return values if source.dtype.kind == "f" else np.rint(values)
