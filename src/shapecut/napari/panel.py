"""The dock widget."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QGroupBox, QLayout, QVBoxLayout, QWidget

from shapecut import Session

from . import dialogs, files
from .controls import button, note, number, row
from .priors import PriorBox
from .toolbox import ToolBox
from .workbench import Workbench

if TYPE_CHECKING:
    import napari

PATIENCE = 200  # Milliseconds. Work that ends sooner is not announced, which would flicker.


class Panel(QWidget):
    """Draw, see, correct. It takes the mouse only while it is visible."""

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__()
        self.tools = ToolBox()
        self.bench = Workbench(napari_viewer, self.tools.brush, self)
        self.priors = PriorBox(self.bench)
        self._make_controls()
        self._lay_out()
        self._patience = QTimer(self)
        self._patience.setSingleShot(True)
        self._patience.timeout.connect(self._show_progress)
        self.bench.changed.connect(self._refresh)
        self.tools.changed.connect(self._take_mouse)
        self._refresh()

    def showEvent(self, event: Any) -> None:
        self.bench.attach()
        for key, press in self._keys().items():
            self.bench.viewer.bind_key(key, lambda _, press=press: press(), overwrite=True)
        self._refresh()

    def hideEvent(self, event: Any) -> None:
        self.bench.detach()
        for key in self._keys():
            self.bench.viewer.bind_key(key, None, overwrite=True)

    def _keys(self) -> dict[str, Callable[[], None]]:
        do = self.bench.do
        return {
            "Enter": self._accept,
            "Control-Z": lambda: do("Undoing", Session.undo),
            "Escape": self.bench.cancel,
        }

    def _make_controls(self) -> None:
        bench, keys = self.bench, self._keys()
        self.source, self.status, self.activity = note(), note(), note()
        self.open = button("Open image…", "Keeps its place on a map or in a scan.", self._open)
        self.open_mask = button("Open mask…", "Check or correct a result.", self._open_mask)
        self.count = number(1, 999, 10, "The most objects to find.", "up to ")
        self.find_rectilinear = button("Find rectilinear", "Needs no prompt.", self._find)
        self.detect = button("Find the learned shape", "Needs no prompt.", bench.detect)
        self.accept = button("Accept", "Keep the pending objects (Enter).", keys["Enter"])
        self.undo = button("Undo", "Take back the last step (Ctrl+Z).", keys["Control-Z"])
        self.clear = button(
            "Clear", "Drop what is not accepted.", lambda: bench.do("Clearing", Session.clear)
        )
        self.save = button("Save…", "Write labels, polygons or measurements.", self._save)
        self.cancel = button("Cancel", "Stop this work (Esc).", bench.cancel)

    def _lay_out(self) -> None:
        layout = QVBoxLayout(self)
        for group in (
            _group("Image", row(self.source), row(self.open, self.open_mask)),
            self.priors,
            self.tools,
            _group("Or find", row(self.find_rectilinear, self.count), row(self.detect)),
            _group("Objects", row(self.status), row(self.accept, self.undo, self.clear, self.save)),
        ):
            layout.addWidget(group)
        layout.addLayout(row(self.activity, self.cancel))
        layout.addStretch()

    def _refresh(self) -> None:
        bench = self.bench
        image, session, fitted = bench.image, bench.session, bench.fitted
        parts = fitted.labels if fitted and len(fitted.labels) > 1 else ()
        self.tools.refresh(image.ndim if image is not None else 2, parts, self._obstacle())
        self.priors.refresh()
        self.source.setText("None yet. Try File > Open Sample." if image is None else image.name)
        self.status.setText(_status(session))
        self.detect.setVisible(bool(fitted and fitted.has_appearance))
        for control in (self.open_mask, self.find_rectilinear, self.detect):
            control.setEnabled(image is not None)
        self.accept.setEnabled(bool(session and session.pending))
        self.clear.setEnabled(
            bool(session and (session.pending or session.strokes or session.boxes))
        )
        self.undo.setEnabled(bool(session and session.can_undo))
        self.save.setEnabled(session is not None)
        if not (bench.runner.title or bench.learner.title) or self.cancel.isVisible():
            self._show_progress()
        elif not self._patience.isActive():
            self._patience.start(PATIENCE)

    def _show_progress(self) -> None:
        title = self.bench.runner.title or self.bench.learner.title
        self._patience.stop()
        # No moving bar: without a graphics card its redrawing takes a core from the work.
        self.activity.setText(f"{title}…")
        for control in (self.activity, self.cancel):
            control.setVisible(title is not None)

    def _obstacle(self) -> str | None:
        return "Switch to the 2D view to draw." if self.bench.viewer.dims.ndisplay == 3 else None

    def _take_mouse(self) -> None:
        """Choosing a tool here puts down napari's own brush."""
        if (active := self.bench.viewer.layers.selection.active) is not None:
            active.mode = "pan_zoom"
        self._refresh()

    def _accept(self) -> None:
        self.bench.do("Accepting", lambda session: session.pending and session.accept())

    def _find(self) -> None:
        if self.bench.prior is None:  # So that a correction keeps the straight sides.
            self.priors.choose("rectilinear")
        self.bench.find(self.count.value())

    def _open(self) -> None:
        if path := dialogs.to_open(self, "Open an image"):
            self.bench.open_image(path)

    def _open_mask(self) -> None:
        if path := dialogs.to_open(self, "Open a mask of this image"):
            self.bench.open_mask(path)

    def _save(self) -> None:
        image = self.bench.image
        source = next(iter(files.paths_of([image])), Path("outlined"))
        stem = source.parent / f"{source.name.partition('.')[0]}_objects"
        kinds = dialogs.VOLUMES if image.ndim == 3 else dialogs.PICTURES
        if target := dialogs.to_save(self, "Save the objects", stem, kinds):
            self.bench.save(target.path, overwrite=target.confirmed)


def _group(title: str, *rows: QLayout) -> QGroupBox:
    group = QGroupBox(title)
    layout = QVBoxLayout(group)
    for one in rows:
        layout.addLayout(one)
    return group


def _status(session: Session | None) -> str:
    if session is None or not session.result.objects:
        prompted = session is not None and (session.boxes or session.strokes)
        return "Nothing stands out there. Click on the object." if prompted else "None yet."
    accepted, pending = session.accepted, session.pending
    if not pending:
        return f"{len(accepted)} accepted."
    counts = f"{len(accepted)} accepted, {len(pending)} pending"
    confidence = min(found.confidence for found in pending)
    return f"{counts}, confidence {confidence:.2f}.\nPress Enter to accept."
