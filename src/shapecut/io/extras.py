"""Optional dependencies, loaded when a file needs them."""

import importlib
from typing import Any

EXTRA_OF_MODULE = {
    "rasterio": "geo",
    "pyogrio": "geo",
    "pyproj": "geo",
    "nibabel": "medical",
    "SimpleITK": "medical",
    "distributed": "distributed",
    "napari": "napari",
}


def require(module: str) -> Any:
    """Import `module`, or raise an ImportError that holds the line which installs it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {package}; in shapecut's clone, run: "
            f'pip install ".[{EXTRA_OF_MODULE[package]}]"'
        ) from error
