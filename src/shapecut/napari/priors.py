"""The part of the panel that chooses, shows and saves the prior."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QComboBox, QGroupBox, QVBoxLayout

import shapecut

from . import dialogs
from .controls import button, note, row
from .runner import report
from .workbench import Workbench

CHOICES = ("No prior", "Rectilinear", "Learn from what I accept", "Model file…")


class PriorBox(QGroupBox):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Shape prior")
        self._bench = bench
        self._priors: list[Any] = [None, "rectilinear", shapecut.Teacher(wait=False)]
        self.choice = QComboBox()
        self.choice.addItems(CHOICES)
        self.choice.activated.connect(self._on_choice)
        self.shown = QCheckBox("Show")
        self.shown.setToolTip("Show the shape that the prior expects, as a layer.")
        self.shown.toggled.connect(bench.show_prior)
        self.forget = button("Forget", "Start a new training set.", self._forget)
        self.save = button("Save…", "Write a model file, for --prior.", self._save)
        self.summary = note()
        layout = QVBoxLayout(self)
        layout.addWidget(self.choice)
        layout.addWidget(self.summary)
        layout.addLayout(row(self.shown, self.forget, self.save))

    def choose(self, prior: Any, path: Path | None = None) -> None:
        """Use a prior, adding it to the list if it is new."""
        if prior not in self._priors:
            self.choice.insertItem(len(self._priors), path.name if path else "Given prior")
            self._priors.append(prior)
            self._bench.models += [path] if path else []
        self.choice.setCurrentIndex(self._priors.index(prior))
        self._bench.use(prior)

    def refresh(self) -> None:
        prior, fitted = self._bench.prior, self._bench.fitted
        teaching = isinstance(prior, shapecut.Teacher)
        self.shown.setVisible(teaching or fitted is not None)
        self.shown.setEnabled(fitted is not None)
        for control in (self.forget, self.save):
            control.setVisible(teaching)
            control.setEnabled(teaching and len(prior) > 0)
        if fitted is not None:
            text = f"Learned from {fitted.count} example{'s' * (fitted.count != 1)}."
        elif teaching:
            text = "Each object that you accept, in any image, becomes an example."
        else:
            text = "Straight sides, square corners." if prior else "Colour and edges alone."
        self.summary.setText(text)

    def _on_choice(self, index: int) -> None:
        prior, path = self._bench.prior, None
        if index < len(self._priors):
            prior = self._priors[index]
        elif chosen := dialogs.to_open(self, "Open a model", dialogs.MODELS):
            try:
                prior, path = shapecut.ShapePrior.load(chosen), chosen
            except (ValueError, OSError) as error:
                report(error)
        self.choose(prior, path)

    def _forget(self) -> None:
        if dialogs.confirm(self, "Forget every example? The outlines stay."):
            self._bench.prior.forget()
            self._bench.use(self._bench.prior)

    def _save(self) -> None:
        if target := dialogs.to_save(self, "Save the prior", Path("prior"), dialogs.MODELS):
            self._bench.save_prior(target.path, overwrite=target.confirmed)
