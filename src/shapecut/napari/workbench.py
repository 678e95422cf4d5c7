"""What the panel's buttons and the mouse do, for all the images of one viewer."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from napari.layers import Image
from napari.utils.notifications import show_info
from qtpy.QtCore import QObject, QTimer, Signal

import shapecut

from . import files, gestures
from .gestures import Brush, Gesture
from .launch import show
from .runner import Job, Notices, Runner
from .workspace import Action, Workspace

ZOOM_PAUSE = 150  # Milliseconds without zooming, after which lines get their width back.


class Workbench(QObject):
    """Keeps a workspace for each image layer that has been worked on, and the prior they share."""

    changed = Signal()

    def __init__(self, viewer: Any, brush: Callable[[], Brush], parent: QObject) -> None:
        super().__init__(parent)
        self.viewer, self._brush = viewer, brush
        self.prior: Any = None
        self.prior_shown = False
        self.models: list[Path] = []
        """The model files that were loaded, which saving must not replace."""
        self.runner, self.learner = Runner(self), Runner(self)
        self._workspaces: list[Workspace] = []
        self._taught: list[shapecut.Segment] = []
        self._notices = Notices(logging.WARNING)
        self._zoom_pause = QTimer(self)
        self._zoom_pause.setSingleShot(True)
        self._zoom_pause.timeout.connect(self._fit_lines)
        self.runner.changed.connect(self._on_progress)
        self.learner.changed.connect(self.changed)

    def attach(self) -> None:
        """Listen to the viewer."""
        if self._on_drag not in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.append(self._on_drag)
            logging.getLogger("shapecut").addHandler(self._notices)
            for event, listener in self._listeners():
                event.connect(listener)

    def detach(self) -> None:
        """Give the mouse back to napari."""
        if self._on_drag in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.remove(self._on_drag)
            logging.getLogger("shapecut").removeHandler(self._notices)
            for event, listener in self._listeners():
                event.disconnect(listener)

    @property
    def image(self) -> Any:
        """The selected image, the one that the selected layer belongs to, or else the top one."""
        active = self.viewer.layers.selection.active
        owners = [(layer, one.image) for one in self._workspaces for layer in one.layers.all]
        ours = [layer for layer, _ in owners]
        images = [one for one in self.viewer.layers if isinstance(one, Image) and one not in ours]
        chosen = [image for layer, image in owners if layer == active]
        chosen += [image for image in images if image == active]
        visible = [image for image in (*chosen, *reversed(images)) if image.visible]
        return next(iter(visible or chosen or images), None)

    @property
    def session(self) -> shapecut.Session | None:
        """The session of `image`, to read."""
        workspace = self._workspace_of(self.image)
        return workspace.session if workspace else None

    @property
    def fitted(self) -> shapecut.ShapePrior | None:
        """The learned prior in use, if there is one."""
        prior = self.prior.prior if isinstance(self.prior, shapecut.Teacher) else self.prior
        return prior if isinstance(prior, shapecut.ShapePrior) else None

    def do(self, title: str, action: Action, then: Callable[[Any], None] | None = None) -> None:
        """Run an action on the session of `image`, with the prior that is chosen now."""
        prior = self.prior

        def with_prior(session: shapecut.Session) -> Any:
            if session.prior != prior:
                session.prior = prior
            return action(session)

        self._submit(title, with_prior, then)

    def use(self, prior: Any) -> None:
        self.prior = prior
        if self.session is not None:
            self.do("Outlining", lambda session: None)
        self._on_progress()

    def find(self, count: int) -> None:
        self._search("Finding", lambda session: session.find(count))

    def detect(self) -> None:
        self._search("Detecting", shapecut.Session.detect)

    def cancel(self) -> None:
        """Stop the outlining or, if there is none, the learning."""
        (self.runner if self.runner.title else self.learner).cancel()

    def show_prior(self, shown: bool) -> None:
        self.prior_shown = shown
        if shown and self.image is not None:
            self._workspace()
        self._draw_priors()

    def open_image(self, path: Path) -> None:
        def opened(image: shapecut.io.Image) -> None:
            for layer in self.viewer.layers:
                layer.visible = False
            show(self.viewer, image)

        self.runner.submit(Job("Opening", lambda: lambda: shapecut.read(path), opened))

    def open_mask(self, path: Path) -> None:
        """Take a mask's objects as accepted, in place of the present ones."""
        self.do("Opening", lambda session: session.edit(shapecut.io.read_mask(path)))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write all objects of `image`, with any edits by hand, in the format of the suffix."""
        inputs, source = self._inputs(), self.image.source.path if self.image else None

        def write(session: shapecut.Session) -> None:
            shapecut.io.check_output(path, overwrite=overwrite, inputs=inputs)
            shapecut.io.write(files.placed(session.result, source), path, overwrite=overwrite)

        if workspace := self._workspace_of(self.image):
            workspace.layers.edited = True  # Code can change a layer's array unannounced.
        self._submit("Saving", write, lambda _: show_info(f"Saved {path.name}"))

    def save_prior(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the learned prior, once it has caught up with all that was accepted."""
        chosen, inputs = self.prior, self._inputs()

        def write() -> None:
            prior = chosen.fit() if isinstance(chosen, shapecut.Teacher) else chosen
            if not isinstance(prior, shapecut.ShapePrior):
                raise ValueError("there is no learned prior to save: accept an object first")
            shapecut.io.check_output(path, overwrite=overwrite, inputs=inputs)
            prior.save(path)

        self.runner.submit(Job("Saving", lambda: write, lambda _: show_info(f"Saved {path.name}")))

    def _search(self, title: str, action: Action) -> None:
        def added(session: shapecut.Session) -> bool:
            before = len(session.result.objects)
            return len(action(session).objects) > before

        def tell(anything: bool) -> None:
            if not anything:
                show_info("Nothing new was found. Drag a box round an object instead.")

        self.do(title, added, tell)

    def _submit(self, title: str, action: Action, then: Callable[[Any], None] | None) -> None:
        if self.image is None:
            show_info("Open an image first.")
            return
        workspace = self._workspace()
        if edits := workspace.edits():
            self.runner.submit(edits)
        self.runner.submit(workspace.job(title, action, then))

    def _inputs(self) -> list[Path]:
        return [*files.paths_of(self.viewer.layers), *self.models]

    def _workspace_of(self, image: Any) -> Workspace | None:
        return next((one for one in self._workspaces if one.image == image), None)

    def _workspace(self) -> Workspace:
        image = self.image
        if (workspace := self._workspace_of(image)) is None:
            workspace = Workspace(self.viewer, image)
            self._workspaces.append(workspace)
            image.events.data.connect(self._on_replaced)
        return workspace

    def _close(self, workspace: Workspace) -> None:
        self.runner.cancel()
        self._workspaces.remove(workspace)
        workspace.image.events.data.disconnect(self._on_replaced)
        workspace.layers.close()

    def _listeners(self) -> list[tuple[Any, Callable[..., None]]]:
        layers, dims = self.viewer.layers, self.viewer.dims
        return [
            (layers.events.removed, self._on_removed),
            (layers.selection.events.active, self._on_selected),
            (dims.events.ndisplay, self._on_selected),
            (dims.events.order, self._draw_prompts),
            (self.viewer.scene.camera.events.zoom, self._on_zoom),
        ]

    def _on_drag(self, _: Any, event: Any) -> Iterator[None]:
        brush, image = self._brush(), self.image
        if image is None or not gestures.is_ours(self.viewer, event, brush.tool):
            return
        gesture = Gesture(image, event, brush)
        if min(gesture.plane) < 0:  # The view runs along an axis that this image lacks.
            return
        yield from gestures.drag(self.viewer, event, gesture, self._workspace().show_prompts)
        self.do("Outlining", gesture.action())

    def _on_removed(self, event: Any) -> None:
        """Deleting an image, or the layer of its objects, ends its session."""
        for workspace in list(self._workspaces):
            if event.value in (workspace.image, workspace.layers.labels):
                self._close(workspace)
        self.changed.emit()

    def _on_replaced(self, event: Any) -> None:
        if workspace := self._workspace_of(event.source):
            self._close(workspace)
        self.changed.emit()

    def _on_selected(self) -> None:
        self.changed.emit()

    def _on_zoom(self) -> None:
        self._zoom_pause.start(ZOOM_PAUSE)

    def _fit_lines(self) -> None:
        for workspace in self._workspaces:
            workspace.layers.fit_lines()

    def _draw_prompts(self) -> None:
        for workspace in self._workspaces:
            workspace.show_prompts()

    def _on_progress(self) -> None:
        if self.runner.title is None:
            self._draw_prompts()  # Also clears a gesture that failed or was cancelled.
            self._draw_priors()
            self._learn()
        self.changed.emit()

    def _learn(self) -> None:
        """Refit in the background, while outlines still use the prior as it was."""
        teacher = self.prior
        if not isinstance(teacher, shapecut.Teacher) or teacher.examples == self._taught:
            return
        self._taught = teacher.examples
        self.learner.submit(Job("Learning", lambda: teacher.fit, lambda _: self._draw_priors()))

    def _draw_priors(self) -> None:
        prior, image = self.fitted if self.prior_shown else None, self.image
        for workspace in self._workspaces:
            shape = None
            if prior and workspace.image == image and prior.ndim == image.ndim:
                fitted = workspace.session and workspace.session.expected_shape()
                mean = [0] * prior.ndim, prior.mean_shape
                shape = ([axis.start for axis in fitted[0]], fitted[1]) if fitted else mean
            workspace.layers.show_prior(shape)
