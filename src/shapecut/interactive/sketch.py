"""A session as a picture: its outlines, with the boxes and strokes that led to them."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from .. import plot
from ..result import Result
from .strokes import Stroke

BOX, OBJECT, BACKGROUND = "white", "#00e676", "#ff3d57"
DOT = 4  # The least radius that a mark is drawn with.


def sketch(result: Result, boxes: Sequence[tuple[int, ...]], strokes: Sequence[Stroke]) -> bytes:
    """Encode the picture as PNG. A volume's prompts are projected onto the slice shown."""
    canvas = Image.fromarray(plot.overlay(result.image, result, longest=plot.NOTEBOOK_SIZE))
    pen, zoom = ImageDraw.Draw(canvas), np.divide(canvas.size, result.shape[:-3:-1])
    for box in boxes:
        pen.rectangle((np.reshape(box, (2, -1))[:, :-3:-1] * zoom).ravel().tolist(), outline=BOX)
    for stroke in strokes:
        colour = BACKGROUND if stroke.background else OBJECT
        points = (stroke.path[:, :-3:-1] + 0.5) * zoom
        radius = max(float(stroke.radius[-1] * zoom[0]), DOT)
        pen.line(points.ravel().tolist(), colour, round(2 * radius))
        for point in points.tolist():
            pen.circle(point, radius, colour)
    return plot.png(np.asarray(canvas))
