"""The ordinary napari layers that show one image's session, kept in that image's place."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari import layers as kinds

import shapecut

from . import figures

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")
PENDING, ACCEPTED, BOX = "#ffd600", "#ffffff", "#00c8ff"
OBJECT, BACKGROUND = "#00e676", "#ff3d57"
LINE = 2.0  # Screen pixels.
TINT = 0.3


class Layers:
    """Labels for the objects, Shapes for their polygons, and the prompts and prior on top.

    Each is added when it first has something to show, and again if the user deletes it.
    """

    def __init__(self, viewer: Any, image: Any) -> None:
        self._viewer, self.image = viewer, image
        self._layers: dict[str, Any] = {}
        self._painted: list[shapecut.Segment] = []
        self._outlined: list[tuple[shapecut.Segment, bool]] = []  # One for each shape.
        self.edited = False
        """Whether the user may have changed the labels with napari's own tools."""
        for name in PLACEMENT:
            getattr(image.events, name).connect(self._follow_image)

    @property
    def labels(self) -> Any:
        return self._layers.get("objects")

    @property
    def all(self) -> list[Any]:
        return [layer for layer in self._layers.values() if layer in self._viewer.layers]

    def close(self) -> None:
        """Stop following the image. Results stay in the viewer, and prompts go."""
        for name in PLACEMENT:
            getattr(self.image.events, name).disconnect(self._follow_image)
        for role in ("boxes", "marks", "prior"):
            self._drop(role)

    def show_objects(self, session: shapecut.Session) -> None:
        if session.result.objects or self._painted:
            self._show_labels(session.result)
            if self.image.ndim == 2:
                self._show_polygons(session)

    def show_boxes(self, boxes: Sequence[Sequence[int]]) -> None:
        if not boxes and "boxes" not in self._layers:
            return
        layer = self._layer("boxes", kinds.Vectors, ndim=self.image.ndim, vector_style="line")
        edges = [figures.box_edges(box, self._plane) for box in boxes]
        data = np.concatenate([np.zeros((0, 2, self.image.ndim)), *edges])
        if not np.array_equal(data, layer.data):
            with _at_once(layer):
                layer.data = data
                layer.edge_color, layer.edge_width = BOX, self._line_width

    def show_marks(self, strokes: Sequence[Any]) -> None:
        """Draw things that have a `path`, a `radius` and a `background`."""
        if not strokes and "marks" not in self._layers:
            return
        layer = self._layer("marks", kinds.Points, ndim=self.image.ndim, border_width=0)
        dabs = [figures.dabs(stroke.path, stroke.radius) for stroke in strokes]
        data, counts = np.vstack([np.zeros((0, self.image.ndim)), *dabs]), list(map(len, dabs))
        if np.array_equal(data, layer.data):
            return
        colours = [BACKGROUND if stroke.background else OBJECT for stroke in strokes]
        sizes = [max(2 * stroke.radius.max(), 1) for stroke in strokes]
        with _at_once(layer):
            layer.data = data
            if strokes:
                layer.size = np.repeat(sizes, counts)
                layer.face_color = np.repeat(colours, counts)

    def show_prior(self, shape: tuple[Sequence[int], Any] | None) -> None:
        """Show a probability whose first pixel lies at a position in the image, or nothing."""
        if shape is None:
            self._drop("prior")
            return
        corner, probability = shape
        style = {"colormap": "magenta", "contrast_limits": (0, 1), "blending": "additive"}
        layer = self._layer("prior", kinds.Image, probability, opacity=0.5, rgb=False, **style)
        layer.data = probability
        layer.metadata["corner"] = np.array(corner)
        self._place(layer)

    def fit_lines(self) -> None:
        """napari measures lines in the image's pixels, so they need setting after a zoom."""
        for role in {"boxes", "outlines"}.intersection(self._layers):
            with _at_once(self._layers[role]):
                self._layers[role].edge_width = self._line_width

    def _show_labels(self, result: shapecut.Result) -> None:
        """Repaint only where an object came or went, so that the cost follows the change."""
        changed = set(self._painted) ^ set(result.objects)
        if not changed:
            return
        if self.labels is None:
            self._add_labels(result.shape)
        if max(found.id for found in changed) > np.iinfo(self.labels.data.dtype).max:
            self.labels.data = self.labels.data.astype(np.int32)
        data = self.labels.data
        for gone in changed.intersection(self._painted):
            data[gone.window][data[gone.window] == gone.id] = 0
        ends = np.array([[(axis.start, axis.stop) for axis in one.window] for one in changed])
        for found in reversed(result.objects):
            starts, stops = np.transpose([(axis.start, axis.stop) for axis in found.window])
            if ((starts < ends[..., 1]) & (stops > ends[..., 0])).all(axis=1).any():
                np.copyto(data[found.window], found.id, where=found.patch, casting="unsafe")
        self._painted = list(result.objects)
        self.labels.refresh(extent=False)

    def _add_labels(self, shape: tuple[int, ...]) -> None:
        layer = self._layer("objects", kinds.Labels, np.zeros(shape, np.uint16), opacity=TINT)
        # napari's first colour is a brown that hardly shows on a picture.
        layer.colormap = [
            (0, 0, 0, 0),
            *((*np.divide(rgb, 255), 1) for rgb in shapecut.plot.COLOURS),
        ]
        for event in (layer.events.paint, layer.events.data):
            event.connect(self._note_edit)

    def _show_polygons(self, session: shapecut.Session) -> None:
        wanted = dict.fromkeys(session.accepted, True) | dict.fromkeys(session.pending, False)
        layer: Any = self._layers.get("outlines")
        if layer not in self.all or layer.nshapes != len(self._outlined):
            layer = self._layer("outlines", kinds.Shapes, ndim=2, opacity=1)
            layer.data, self._outlined = [], []
        stale = [at for at, (one, kept) in enumerate(self._outlined) if wanted.get(one) != kept]
        self._outlined = [pair for pair in self._outlined if wanted.get(pair[0]) == pair[1]]
        drawn = {found for found, _ in self._outlined}
        new = [(one, ring) for one in wanted if one not in drawn for ring in figures.rings(one)]
        self._outlined += [(found, wanted[found]) for found, _ in new]
        if not (stale or new):
            return
        with _at_once(layer):
            layer.remove(stale)
            if new:
                layer.add_polygons(
                    [ring for _, ring in new],
                    edge_color=[ACCEPTED if wanted[found] else PENDING for found, _ in new],
                    edge_width=self._line_width,
                    face_color="transparent",
                )

    @property
    def _plane(self) -> list[int]:
        """The image's axes that lie in the screen, or else its last two."""
        hidden = self._viewer.dims.ndim - self.image.ndim
        plane = [axis - hidden for axis in self._viewer.dims.order[-2:]]
        return plane if min(plane) >= 0 else list(range(self.image.ndim))[-2:]

    @property
    def _line_width(self) -> float:
        pixel = np.abs(self.image.scale)[self._plane].min()
        return float(LINE / self._viewer.scene.camera.zoom / pixel)

    def _layer(self, role: str, kind: Any, data: Any = None, **options: Any) -> Any:
        if self._layers.get(role) not in self.all:
            layer = kind(data, name=f"{role}: {self.image.name}", **options)
            self._layers[role] = layer
            self._place(layer)
            selected = list(self._viewer.layers.selection)
            self._viewer.add_layer(layer)
            self._viewer.layers.selection = selected
        return self._layers[role]

    def _drop(self, role: str) -> None:
        layer = self._layers.pop(role, None)
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _place(self, layer: Any) -> None:
        image = self.image
        for name in PLACEMENT:
            setattr(layer, name, getattr(image, name))
        if "corner" in layer.metadata:
            origin = np.array(image.data_to_world(np.zeros(image.ndim)))
            shift = np.array(image.data_to_world(layer.metadata["corner"])) - origin
            layer.translate = image.translate + np.linalg.solve(image.affine.linear_matrix, shift)

    def _follow_image(self) -> None:
        for layer in self.all:
            self._place(layer)

    def _note_edit(self) -> None:
        self.edited = True


@contextlib.contextmanager
def _at_once(layer: Any) -> Iterator[None]:
    """Redraw a layer once after several changes. napari would lay out the viewer for each."""
    with layer.events.blocker_all():
        yield
    layer.refresh()
