"""The part of the panel that says what the mouse does."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QButtonGroup, QComboBox, QGroupBox, QVBoxLayout

from .controls import button, note, number, row
from .gestures import Brush, Tool

HINTS = {
    Tool.BOX: "Drag a box round an object, or click it. Click what is missing; right-click what "
    "is too much.",
    Tool.OBJECT: "Click or scribble on the object. The right button marks background.",
    Tool.BACKGROUND: "Click or scribble on what is not the object.",
    Tool.REMOVE: "Click an object to take it away.",
    Tool.PAN: "Drag to move the view. The wheel zooms with any tool.",
}
# napari's theme shows no difference between a pressed button and the rest.
CHECKED = "QPushButton:checked { background: #007acc; color: white; }"
BRUSH_WIDTH = 8


class ToolBox(QGroupBox):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Draw")
        self.buttons = {tool: button(tool.value, HINTS[tool], self.changed.emit) for tool in Tool}
        group = QButtonGroup(self)
        for one in self.buttons.values():
            one.setCheckable(True)
            one.setStyleSheet(CHECKED)
            group.addButton(one)
        self.buttons[Tool.BOX].setChecked(True)
        self.brush_width = number(1, 99, BRUSH_WIDTH, "Its width on the screen.", "Brush ", " px")
        self.box_depth = number(0, 9999, 0, "A box's slices, centred on this one.", "Depth ")
        self.box_depth.setSpecialValueText("Depth auto")
        self.part = QComboBox()
        self.part.setToolTip("Which part of the shape a click marks.")
        self.hint = note()
        first, *rest = (list(self.buttons.values())[at : at + 3] for at in (0, 3))
        layout = QVBoxLayout(self)
        layout.addLayout(row(*first))
        layout.addLayout(row(*rest[0]))
        layout.addLayout(row(self.brush_width, self.box_depth, self.part))
        layout.addWidget(self.hint)

    @property
    def tool(self) -> Tool:
        return next(tool for tool, one in self.buttons.items() if one.isChecked())

    def brush(self) -> Brush:
        width, depth = self.brush_width.value(), self.box_depth.value()
        return Brush(self.tool, width, depth, self.part.currentData())

    def refresh(self, ndim: int, parts: tuple[int, ...], obstacle: str | None) -> None:
        """Offer what suits the image and the prior, and say why if the mouse is not ours."""
        self.box_depth.setVisible(ndim == 3)
        if parts != tuple(map(self.part.itemData, range(self.part.count()))):
            self.part.clear()
            for part in parts:
                self.part.addItem(f"Part {part}", part)
        self.part.setVisible(bool(parts))
        self.hint.setText(obstacle or HINTS[self.tool])
