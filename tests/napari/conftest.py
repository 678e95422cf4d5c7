"""A real napari window on a virtual screen, and a user to work it."""

import gc
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import shapecut.napari

PATIENCE = 300  # Seconds; the first call compiles.


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """Whether the display is a private Xvfb, where the pointer is nobody else's."""
    pytest.importorskip("napari", reason='needs napari: pip install ".[napari]"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_CONFIG", str(tmp_path_factory.mktemp("napari") / "settings.yaml"))
        if not shutil.which("Xvfb"):
            if sys.platform == "linux" and not os.environ.get("DISPLAY"):
                pytest.skip("needs a display: install Xvfb")
            yield False
            return
        # Qt aborts if the server goes first, so it is left to end with its last client.
        server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-terminate"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        patch.setenv("QT_QPA_PLATFORM", "xcb")
        from napari.qt import get_qapp

        get_qapp()
        yield True


class User:
    """Works the window through Qt's own mouse and key events."""

    def __init__(self, viewer):
        from napari.utils.notifications import notification_manager
        from qtpy.QtCore import Qt
        from qtpy.QtTest import QTest

        self.viewer, self.qt, self.events = viewer, Qt, QTest
        (self.panel,) = viewer.window.dock_widgets.values()
        self.canvas = viewer.window._qt_viewer.canvas.native
        self._notifications = notification_manager.records
        self._notifications.clear()

    @property
    def messages(self):
        messages = (str(one.message) for one in self._notifications)
        return [message for message in messages if "compiling" not in message]

    def layer(self, role):
        return next(one for one in reversed(self.viewer.layers) if one.name.startswith(f"{role}:"))

    @property
    def labels(self):
        return self.layer("objects").data

    def add(self, image, **options):
        layer = self.viewer.add_image(image, **options)
        self.viewer.reset_view()
        self.wait()
        return layer

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.events.qWait(1)
        while not condition():
            assert time.monotonic() < deadline, "the window never got there"
            time.sleep(0.005)  # Qt's own wait would keep the other threads from running.
            self.events.qWait(1)

    def wait(self):
        bench = self.panel.bench
        self.until(lambda: not (bench.runner.title or bench.learner.title))

    def spot(self, pixel):
        """Where a pixel of the image is in the canvas, worked out from the camera."""
        from qtpy.QtCore import QPoint

        camera = self.viewer.scene.camera
        world = np.array(self.panel.bench.image.data_to_world(pixel))
        offset = (world[list(self.viewer.dims.displayed[-2:])] - camera.center[-2:]) * camera.zoom
        down = 1 if camera.orientation2d[0] == "down" else -1
        x, y = self.canvas.width() / 2 + offset[1], self.canvas.height() / 2 + down * offset[0]
        return QPoint(round(x), round(y))

    def drag(self, *pixels, right=False, wait=True):
        buttons = self.qt.MouseButton
        button = buttons.RightButton if right else buttons.LeftButton
        plain = self.qt.KeyboardModifier.NoModifier
        window = self.canvas.window()
        spots = [self.canvas.mapTo(window, self.spot(pixel)) for pixel in pixels]
        self.events.mousePress(window.windowHandle(), button, plain, spots[0])
        for spot in spots[1:]:
            self.events.mouseMove(window.windowHandle(), spot)
            self.events.qWait(15)  # napari thins out faster moves.
        self.events.mouseRelease(window.windowHandle(), button, plain, spots[-1])
        if wait:
            self.wait()

    def box(self, box, **options):
        """Drag along the pixel corners of a 2-D box."""
        self.drag(*np.reshape(box, (2, 2)) - 0.5, **options)

    def press(self, button):
        assert button.isVisible() and button.isEnabled(), f"{button.text()} cannot be pressed"
        self.events.mouseClick(button, self.qt.MouseButton.LeftButton)
        self.wait()

    def key(self, name, control=False):
        modifiers = self.qt.KeyboardModifier
        held = modifiers.ControlModifier if control else modifiers.NoModifier
        self.events.keyClick(self.canvas, getattr(self.qt.Key, f"Key_{name}"), held)
        self.wait()

    def tool(self, name):
        self.press(next(one for one in self.panel.tools.buttons.values() if one.text() == name))

    def choose(self, text):
        choice = self.panel.priors.choice
        choice.setCurrentText(text)
        choice.activated.emit(choice.currentIndex())
        self.wait()


@pytest.fixture
def launch(screen):
    """Call `view` and give its user. An exception in a Qt callback fails the test."""
    viewers, failures = [], []

    def start(*arguments):
        viewers.append(shapecut.napari.view(*arguments, block=False))
        viewers[-1].window.set_geometry(0, 0, 1300, 900)
        user = User(viewers[-1])
        user.events.qWaitForWindowExposed(user.canvas.window())
        user.events.qWait(50)
        user.viewer.reset_view()
        return user

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "excepthook", lambda _, error, __: failures.append(error))
        yield start
        for viewer in viewers:
            viewer.close()
    gc.collect()  # Here, and not on whichever thread would come to it: Qt objects mind.
    if failures:
        raise failures[0]


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def answer(monkeypatch, screen):
    """Have the next file dialogs answer with a path."""
    from qtpy.QtWidgets import QFileDialog

    def set_answer(path, kind=""):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), kind))

    return set_answer


@pytest.fixture
def blocks():
    """Two bright blocks, at rows 30:70 and columns 20:60 and 100:140."""
    image = np.random.default_rng(0).normal(60, 4, (100, 160))
    image[30:70, 20:60] += 120
    image[30:70, 100:140] += 120
    return image.astype(np.uint8)
