"""Pictures of results."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from .image import windows
from .image.frame import Frame
from .image.picture import Picture, as_picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .result import Result, Segment

__all__ = ["overlay", "result", "rounds"]

NOTEBOOK_SIZE = 640
# Bright enough to stand out on photographs, and apart for colour-blind readers.
COLOURS = ((255, 214, 0), (0, 200, 255), (255, 90, 160), (60, 230, 130), (255, 130, 30))
TINT = 0.18
SMOOTHING = 2  # Fitted polygons are drawn this much larger and then reduced.


def overlay(image: ArrayLike, result: "Result", *, longest: int | None = None) -> NDArray[np.uint8]:
    """Draw a result's outlines on its image, as an RGB array.

    A volume is shown by the slice along its first axis that holds most of the objects.
    `longest` scales the picture to that many pixels on its longer side, with square pixels.
    """
    picture = _picture_of(image, result)
    plane = _fullest_plane(result) if picture.ndim == 3 else None
    if plane is not None:
        nodata = None if picture.nodata is None else picture.nodata[plane]
        picture = Picture(picture.data[plane], picture.spacing[1:], picture.bands, nodata)
    frame = _canvas(picture, longest)
    canvas = Image.fromarray(_rgb(picture, frame))
    for place, found in enumerate(result.objects):
        _draw(canvas, frame, found, plane, COLOURS[place % len(COLOURS)])
    return np.array(canvas)


def result(result: "Result") -> "Figure":
    """Show a result on its image, with its confidence."""
    figure, axes = new_figure(1, 1, size=6)
    axes[0, 0].imshow(overlay(result.image, result, longest=2 * NOTEBOOK_SIZE))
    count = len(result.objects)
    axes[0, 0].set_title(f"{count} object{'s' * (count != 1)}, confidence {result.confidence:.2f}")
    return figure


def rounds(result: "Result") -> "Figure":
    """Show the first object's prior and mask after each round, on the working grid."""
    if not result.rounds:
        raise ValueError("this result has no rounds to show: they come from a shape prior")
    picture = _picture_of(result.image, result)
    figure, axes = new_figure(2, len(result.rounds))
    for number, (step, (above, below)) in enumerate(zip(result.rounds, axes.T, strict=True), 1):
        prior = step.prior.reshape(-1, *step.frame.shape).sum(axis=0)
        layers = prior, picture.sample(step.frame).values.mean(axis=0), step.labels
        if picture.ndim == 3:
            plane = np.count_nonzero(step.labels, axis=(1, 2)).argmax()
            layers = layers[0][plane], layers[1][plane], layers[2][plane]
        above.imshow(layers[0], cmap="magma", vmin=0, vmax=1)
        above.set_title(f"prior, round {number}")
        below.imshow(layers[1], cmap="gray")
        below.set_title("mask")
        for label in np.unique(layers[2][layers[2] > 0]).tolist():
            colour = np.divide(COLOURS[(label - 1) % len(COLOURS)], 255)
            below.contour(layers[2] == label, [0.5], colors=[colour])
    return figure


def new_figure(rows: int, columns: int, size: float = 2.4) -> tuple["Figure", NDArray[Any]]:
    """Make a grid of bare axes that `matplotlib.pyplot.show` and notebooks will display."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(
        rows, columns, figsize=(size * columns, size * rows), squeeze=False, layout="constrained"
    )
    for panel in axes.flat:
        panel.set_axis_off()
    return figure, axes


def png(picture: NDArray[np.uint8]) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "PNG")
    return encoded.getvalue()


def _picture_of(image: Any, result: "Result") -> Picture:
    """The image with its axes as the result had them, which its shape tells."""
    shape = np.shape(getattr(image, "pixels", image))
    axes = [a for a in range(len(shape)) if shape[:a] + shape[a + 1 :] == result.shape]
    if not axes and shape != result.shape:
        raise ValueError(f"image must have the result's shape {result.shape}, got {shape}")
    return as_picture(image, channel_axis=axes[-1] if axes else None, spacing=result.spacing)


def _fullest_plane(result: "Result") -> int:
    sizes = np.zeros(result.shape[0])
    for found in result.objects:
        sizes[found.window[0]] += found.patch.sum(axis=(1, 2))
    return int(sizes.argmax()) if sizes.any() else len(sizes) // 2


def _canvas(picture: Picture, longest: int | None) -> Frame:
    if longest is None:
        return Frame.over(windows.whole(picture.shape))
    lengths = np.multiply(picture.shape, picture.spacing)
    shape = np.maximum(np.rint(lengths * longest / lengths.max()), 1).astype(int)
    return Frame.around(np.subtract(picture.shape, 1) / 2, np.diag(picture.shape / shape), shape)


def _rgb(picture: Picture, frame: Frame) -> NDArray[np.uint8]:
    values, valid = picture.sample(frame)
    if picture.data.dtype == np.uint8:  # Shown as it is; other types are stretched to their range.
        low, high = picture.levels
        values *= (high - low) / 255
        values += low / 255
    shown = values[:3] if len(values) >= 3 else values[[0, 0, 0]]
    return np.moveaxis(np.rint(shown.clip(0, 1) * 255 * valid).astype(np.uint8), 0, -1)


def _draw(
    canvas: Image.Image, frame: Frame, found: "Segment", plane: int | None, colour: tuple[int, ...]
) -> None:
    """Tint and outline one object, touching only the part of the canvas around it."""
    window, patch = found.window, found.patch
    if plane is not None:
        if not window[0].start <= plane < window[0].stop:
            return
        window, patch = window[1:], patch[plane - window[0].start]
    width = max(round(max(frame.shape) / 300), 1)
    ends = frame.to_grid([windows.starts(window) - 1, windows.stops(window) + 1])
    area = windows.grow(windows.between(*np.maximum(ends, 0)), width + 1, frame.shape)
    local = Frame(frame.to_image(windows.starts(area)), frame.matrix, windows.shape_of(area))
    if found.fitted is not None and plane is None:
        alpha = _polygon_alpha(found.fitted, local, width)
    else:
        alpha = _mask_alpha(patch, window, local, width)
    canvas.paste(colour, (area[1].start, area[0].start), alpha)


def _mask_alpha(patch: NDArray[np.bool_], window: Any, frame: Frame, width: int) -> Image.Image:
    from scipy import ndimage

    from .engine.prompt import Region

    inside = Region(window, patch).on(frame) > 0.5
    core = ndimage.binary_erosion(inside, iterations=width)
    return Image.fromarray(np.where(core, round(255 * TINT), 255 * inside).astype(np.uint8))


def _polygon_alpha(polygon: Any, frame: Frame, width: int) -> Image.Image:
    import shapely

    alpha = Image.new("L", (frame.shape[1] * SMOOTHING, frame.shape[0] * SMOOTHING))
    pen = ImageDraw.Draw(alpha)
    for part in shapely.get_parts(polygon):
        for hole, ring in enumerate(shapely.get_rings(part)):
            cells = frame.to_grid(shapely.get_coordinates(ring)[:, ::-1] - 0.5)
            points = ((cells[:, ::-1] + 0.5) * SMOOTHING - 0.5).ravel().tolist()
            pen.polygon(points, fill=0 if hole else round(255 * TINT))
            pen.line(points + points[2:4], fill=255, width=width * SMOOTHING + 1, joint="curve")
    return alpha.reduce(SMOOTHING)
