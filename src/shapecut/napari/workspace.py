"""One image layer with its session, and the jobs that carry the user's wishes to it."""

from collections.abc import Callable
from typing import Any

import numpy as np

import shapecut

from .files import image_of
from .gestures import Gesture
from .layers import Layers
from .runner import Job

Action = Callable[[shapecut.Session], Any]


class Workspace:
    """The session is touched only inside jobs, and the layers only between them."""

    def __init__(self, viewer: Any, image: Any) -> None:
        self.image, self.layers = image, Layers(viewer, image)
        self.session: shapecut.Session | None = None
        """As the last job left it, and never the one that a running job changes."""
        self._working: shapecut.Session | None = None
        self._viewer = viewer

    def job(self, title: str, action: Action, then: Callable[[Any], None] | None = None) -> Job:
        """Run `action` on the session, redraw, and hand what it returned to `then`."""

        def prepare() -> Callable[[], Any]:
            session = self._opener()

            def work() -> Any:
                opened = session()
                value = action(opened)
                _trace(opened.result)
                return opened, value

            return work

        def done(outcome: tuple[shapecut.Session, Any]) -> None:
            self._working, value = outcome
            self.session = self._working.copy()
            self.layers.show_objects(self.session)
            if then:
                then(value)

        return Job(title, prepare, done, self._forget_working)

    def edits(self) -> Job | None:
        """A job that hands the session what was painted with napari's own tools, if anything."""
        labels = self.layers.labels
        if labels is None or not (self.layers.edited or labels in self._viewer.layers.selection):
            return None
        inner: list[Any] = []
        job = self.job("Reading your edits", lambda session: session.edit(inner.pop()))

        def prepare() -> Callable[[], Any]:
            inner.append(np.array(labels.data))
            self.layers.edited = False
            return job.prepare()

        def abandon() -> None:
            self.layers.edited = True
            job.abandon()

        return job._replace(prepare=prepare, abandon=abandon)

    def show_prompts(self, gesture: Gesture | None = None) -> None:
        """Draw the session's prompts, and the one that the mouse is making."""
        boxes: list[Any] = self.session.boxes if self.session else []
        strokes: list[Any] = self.session.strokes if self.session else []
        if gesture and gesture.is_box:
            boxes.append(gesture.box)
        elif gesture and gesture.is_stroke:
            strokes.append(gesture)
        self.layers.show_boxes(boxes)
        self.layers.show_marks(strokes)

    def _opener(self) -> Callable[[], shapecut.Session]:
        """Give a function that returns the session, made on first use from the layer."""
        spacing = tuple(np.abs(self.image.scale).tolist())
        if self.session is None:
            load = image_of(self.image)
            return lambda: shapecut.Session(load(), spacing=spacing)
        if self._working is None or self._working.result.spacing != spacing:
            self._working = self.session.copy(spacing=spacing)
        working = self._working
        return lambda: working

    def _forget_working(self) -> None:
        self._working = None


def _trace(result: shapecut.Result) -> None:
    """Polygons are made on first use, which should not fall on the interface thread."""
    for found in result.objects:
        _ = found.polygon
