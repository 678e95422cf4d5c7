import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation images, which may not be republished and so may be absent."""
    folder = Path(os.environ.get("SHAPECUT_DATA", "no-such-folder"))
    if not folder.is_dir():
        pytest.skip("set SHAPECUT_DATA to the folder of evaluation data")
    return folder
