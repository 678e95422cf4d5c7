import os
import subprocess
import sys

CUT = "import shapecut; print(shapecut.GridGraph({(0, 1): [[1, 0]]}).cut([[5, -5]]))"


def run(script, **variables):
    command = [sys.executable, "-c", script]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=True
    )


def test_importing_loads_nothing_heavy():
    loaded = set(run("import shapecut, sys; print(*sys.modules)").stdout.split())
    assert not loaded & {"numba", "scipy", "matplotlib", "qtpy", "rasterio"}


def test_kernels_compile_once_and_say_so(tmp_path):
    first, second = (run(CUT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""


def test_kernels_work_with_nowhere_to_cache_them():
    # Permissions do not stop root, so Numba's own test of a folder is made to fail.
    read_only = (
        "import tempfile\n"
        "def refuse(*args, **keywords): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse\n"
    )
    finished = run(read_only + CUT)
    assert "compiling" in finished.stderr
    assert finished.stdout.strip() == "[[ True False]]"
