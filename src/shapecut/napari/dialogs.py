"""Asking for files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

MODELS = {"Shape model": ".npz"}
VOLUMES = {"NIfTI labels": ".nii.gz", "TIFF labels": ".tif", "NRRD labels": ".nrrd"}
VOLUMES |= {"Measurements": ".csv"}
PICTURES = {"PNG labels": ".png", "TIFF or GeoTIFF labels": ".tif", "GeoPackage": ".gpkg"}
PICTURES |= {"GeoJSON": ".geojson", "COCO": ".json", "labelme": ".labelme.json"}
PICTURES |= {"Measurements": ".csv"}


class Target(NamedTuple):
    path: Path
    confirmed: bool
    """Whether the dialog has asked before replacing this very file."""


def to_open(parent: QWidget, title: str, kinds: Mapping[str, str] | None = None) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", ";;".join(_filters(kinds or {})))
    return Path(name) if name else None


def to_save(parent: QWidget, title: str, stem: Path, kinds: Mapping[str, str]) -> Target | None:
    """Ask for a name. One with no suffix gets that of the chosen file type."""
    filters = _filters(kinds)
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(stem), ";;".join(filters))
    if not name:
        return None
    if Path(name).suffix[1:].isalpha():
        return Target(Path(name), True)
    path = Path(name + filters.get(chosen, next(iter(kinds.values()))))
    if path.exists() and not confirm(parent, f"{path.name} exists. Replace it?"):
        return None
    return Target(path, path.exists())


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "shapecut", question, parent=parent)
    box.setStandardButtons(buttons.Yes | buttons.No)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return bool(box.exec() == buttons.Yes)


def _filters(kinds: Mapping[str, str]) -> dict[str, str]:
    return {f"{name} (*{suffix})": suffix for name, suffix in kinds.items()}
