"""Small Qt pieces that the panel's parts share."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSpinBox, QWidget


def button(text: str, tip: str, pressed: Callable[[], Any]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keyboard with the canvas.
    made.clicked.connect(lambda *_: pressed())
    return made


def number(low: int, high: int, value: int, tip: str, prefix: str, suffix: str = "") -> QSpinBox:
    made = QSpinBox()
    made.setRange(low, high)
    made.setValue(value)
    made.setToolTip(tip)
    made.setPrefix(prefix)
    made.setSuffix(suffix)
    made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


def note() -> QLabel:
    made = QLabel()
    made.setWordWrap(True)
    made.setMinimumWidth(1)  # A long file name must not widen the panel.
    made.setTextFormat(Qt.TextFormat.PlainText)  # It may hold a file's name.
    return made


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget, 1)
    return layout
