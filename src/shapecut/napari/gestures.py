"""Turns the mouse into boxes, strokes and removals, in the pixels of the image layer."""

import enum
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import shapecut

LEFT, RIGHT = 1, 2
CLICK_TRAVEL = 5  # Screen pixels. A hand that clicks moves this much without meaning to drag.


class Tool(enum.Enum):
    BOX = "Box"
    OBJECT = "Object"
    BACKGROUND = "Background"
    REMOVE = "Remove"
    PAN = "Pan"


class Brush(NamedTuple):
    """The panel's settings when a gesture began."""

    tool: Tool
    width: int
    """In screen pixels, so that it suits any image at any zoom."""
    depth: int
    """Of a box in a volume, in slices; 0 makes it as deep as it is long."""
    part: int | None


class Gesture:
    """One press, drag and release."""

    def __init__(self, layer: Any, event: Any, brush: Brush) -> None:
        self.layer, self._brush = layer, brush
        self.background = event.button == RIGHT or brush.tool is Tool.BACKGROUND
        hidden = len(event.position) - layer.ndim  # Leading axes that only other layers have.
        self.plane = [axis - hidden for axis in event.dims_displayed]
        self._pixel = np.abs(layer.scale)
        self._zoom, self._pressed = event.camera_zoom, np.array(event.pos, float)
        self._dragged = False
        self.path = [self._point(event)]

    def follow(self, event: Any) -> None:
        self._dragged |= bool(np.abs(event.pos - self._pressed).max() > CLICK_TRAVEL)
        if self._dragged:
            self.path.append(self._point(event))

    @property
    def is_box(self) -> bool:
        return self._brush.tool is Tool.BOX and self._dragged and not self.background

    @property
    def is_stroke(self) -> bool:
        return not self.is_box and self._brush.tool is not Tool.REMOVE

    @property
    def radius(self) -> NDArray[np.float64]:
        """The brush is round on the screen, and marks only the slice that is shown."""
        radius = np.zeros(self.layer.ndim)
        radius[self.plane] = self._brush.width / 2 / self._zoom / self._pixel[self.plane]
        return np.minimum(radius, self.layer.level_shapes[0][: self.layer.ndim])

    @property
    def box(self) -> tuple[int, ...]:
        low, high = np.sort([self.path[0], self.path[-1]], axis=0)
        starts = np.floor(low + 1)  # The pixels whose centres lie inside.
        stops = np.maximum(np.floor(high + 1), starts + 1)
        for axis in set(range(self.layer.ndim)) - set(self.plane):
            longest = ((stops - starts) * self._pixel)[self.plane].max()
            depth = self._brush.depth or max(round(longest / self._pixel[axis]), 1)
            starts[axis] = round(low[axis]) - depth // 2
            stops[axis] = starts[axis] + depth
        return tuple(int(end) for end in (*starts, *stops))

    def action(self) -> Callable[[shapecut.Session], Any]:
        """What to ask of the session, with everything read from the viewer already."""
        box, path, radius, part = self.box, np.array(self.path), self.radius, self._brush.part
        if self.is_box:
            return lambda session: session.box(box)
        if not self.is_stroke:
            return lambda session: session.remove(path[0])
        background = self.background
        return lambda session: session.stroke(path, background=background, radius=radius, part=part)

    def _point(self, event: Any) -> NDArray[np.float64]:
        return np.array(self.layer.world_to_data(event.position), float)


def is_ours(viewer: Any, event: Any, tool: Tool) -> bool:
    """Leave the mouse to napari for panning, for turning a volume, and for a layer's own tools."""
    active = viewer.layers.selection.active
    return (
        tool is not Tool.PAN
        and event.button in (LEFT, RIGHT)
        and not event.modifiers
        and viewer.dims.ndisplay == 2
        and (active is None or active.mode == "pan_zoom")
    )


def drag(
    viewer: Any, event: Any, gesture: Gesture, moved: Callable[[Gesture], None]
) -> Iterator[None]:
    """Follow a gesture to its release, as napari's drag callbacks do, with the camera held."""
    camera = viewer.scene.camera
    held = camera.mouse_pan, camera.mouse_zoom
    camera.mouse_pan = camera.mouse_zoom = False
    try:
        yield
        while event.type == "mouse_move":
            gesture.follow(event)
            moved(gesture)
            yield
        gesture.follow(event)
    finally:
        camera.mouse_pan, camera.mouse_zoom = held
