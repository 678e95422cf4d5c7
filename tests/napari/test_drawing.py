import shutil
import subprocess
import threading

import numpy as np
import pytest

import shapecut
from shapecut.metrics import iou
from shapecut.samples import creatures
from shapecut.samples.rectilinear import noisy_shape

LEFT, RIGHT = (22, 12, 78, 68), (22, 92, 78, 148)


def test_box_correct_undo_accept(user, blocks):
    user.add(blocks)
    centre = user.viewer.scene.camera.center
    user.box(LEFT)
    boxed = shapecut.segment(blocks, box=LEFT).labels
    assert boxed.sum() == 1600
    np.testing.assert_array_equal(user.labels, boxed)
    assert user.viewer.scene.camera.center == centre

    user.drag((32, 52), (50, 52), (68, 52), right=True)
    assert not user.labels[32:69, 52].any() and user.labels[50, 25]
    assert len(user.layer("marks").data)
    user.key("Z", control=True)
    np.testing.assert_array_equal(user.labels, boxed)
    assert not len(user.layer("marks").data)

    user.key("Return")
    user.drag((50, 120))
    assert user.labels[50, 40] == 1 and (user.labels == 2).sum() == 1600
    assert user.layer("outlines").nshapes == 2
    assert user.panel.status.text().startswith("1 accepted, 1 pending")
    user.press(user.panel.clear)
    np.testing.assert_array_equal(user.labels, boxed)
    assert not user.messages


def test_with_the_pointer_of_the_x_server(screen, user, blocks):
    if not (screen and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")

    def xdotool(pixel, *words):
        spot = user.canvas.mapToGlobal(user.spot(pixel))
        subprocess.run(["xdotool", "mousemove", str(spot.x()), str(spot.y()), *words], check=True)
        user.events.qWait(60)

    user.add(blocks)
    xdotool((21.5, 11.5), "mousedown", "1")
    xdotool((60, 50))
    assert len(user.layer("boxes").data) == 4
    xdotool((77.5, 67.5), "mouseup", "1")
    user.until(lambda: user.panel.accept.isEnabled())
    np.testing.assert_array_equal(user.labels, shapecut.segment(blocks, box=LEFT).labels)
    xdotool((35, 25), "click", "3")
    user.until(lambda: not user.labels[35, 25])


def test_tools(user, blocks):
    user.add(blocks)
    user.tool("Object")
    user.drag((40, 30), (60, 50))
    assert user.labels.sum() == 1600
    user.tool("Background")
    user.drag((65, 25))
    assert not user.labels[65, 25]
    user.tool("Remove")
    user.drag((50, 40))
    assert not user.labels.any()
    user.tool("Pan")
    centre = user.viewer.scene.camera.center
    user.drag((10, 10), (30, 30), (50, 50))
    assert user.viewer.scene.camera.center != centre and not user.labels.any()


@pytest.mark.parametrize(
    "placement",
    [
        {"scale": (0.5, 0.25), "translate": (1000, -300)},
        {"scale": (2, 2), "affine": [[0, 1, 40], [-1, 0, 7], [0, 0, 1]]},
    ],
)
def test_results_lie_on_the_image(user, blocks, placement):
    image = user.add(blocks, **placement)
    user.box(RIGHT)
    expected = shapecut.segment(blocks, box=RIGHT, spacing=placement["scale"]).labels
    np.testing.assert_array_equal(user.labels, expected)
    image.translate = (3, 4)
    for role in ("objects", "outlines", "boxes"):
        assert user.layer(role).data_to_world((5, 9)) == pytest.approx(image.data_to_world((5, 9)))
    (corners,) = user.layer("outlines").data
    assert (*corners.min(0), *corners.max(0)) == (29.5, 99.5, 69.5, 139.5)


def test_volume(user):
    z, y, x = np.ogrid[:30, :60, :60]
    ball = np.hypot(np.hypot(2 * (z - 15), y - 30), x - 28) < 16
    noise = np.random.default_rng(0).normal(0, 0.05, ball.shape)
    image = user.add(ball + noise, scale=(2, 1, 1), translate=(10, 20, 30))
    user.viewer.dims.set_point(0, 40)
    user.drag((15, 9.5, 7.5), (15, 49.5, 47.5))
    assert user.panel.bench.session.boxes == [(5, 10, 8, 25, 50, 48)]
    assert iou(user.labels > 0, ball) > 0.95
    np.testing.assert_array_equal(user.layer("objects").extent.world, image.extent.world)

    user.viewer.dims.order = (2, 0, 1)
    user.viewer.dims.set_point(2, 30 + 28)
    user.viewer.reset_view()
    user.drag((15, 43, 28), right=True)
    assert not user.labels[15, 43, 28] and user.labels[15, 30, 28]

    user.viewer.dims.ndisplay = 3
    user.drag((15, 30, 28), (15, 50, 28))
    assert len(user.panel.bench.session.strokes) == 1 and "2D" in user.panel.tools.hint.text()


def test_find_button(user):
    scene = noisy_shape("L", angle=20)
    user.add(scene.image)
    user.panel.count.setValue(1)
    user.press(user.panel.find_rectilinear)
    assert iou(user.labels > 0, scene.masks[0]) > 0.9
    assert [len(corners) for corners in user.layer("outlines").data] == [6]
    assert user.panel.priors.choice.currentText() == "Rectilinear"
    user.press(user.panel.find_rectilinear)
    assert user.labels.max() == 1 and "Nothing new" in user.messages[0]


def test_teach_across_images_show_and_save(launch, answer, tmp_path, monkeypatch):
    fit = shapecut.ShapePrior.fit  # Without the images, which take seconds at each refit.
    monkeypatch.setattr(shapecut.ShapePrior, "fit", lambda masks, _, **given: fit(masks, **given))
    user = launch()
    images, masks = creatures.training_set("fish", 3)
    user.choose("Learn from what I accept")
    for image, mask in zip(images[:2], masks, strict=False):
        user.add(image)
        shapecut.io.write_picture(mask * np.uint8(255), tmp_path / "mask.png", overwrite=True)
        answer(tmp_path / "mask.png")
        user.press(user.panel.open_mask)
    assert user.panel.priors.summary.text() == "Learned from 2 examples."

    last = user.add(images[2], translate=(5, 7))
    where = np.argwhere(masks[2])
    box = (*where.min(0) - 4, *where.max(0) + 5)
    user.box(box)
    answer(tmp_path / "fish")
    user.press(user.panel.priors.save)
    prior = shapecut.ShapePrior.load(tmp_path / "fish.npz")
    assert iou(user.labels > 0, shapecut.segment(images[2], box=box, prior=prior).mask) > 0.98

    user.panel.priors.shown.click()
    shown = user.layer("prior")
    middle = shown.data_to_world(np.argwhere(shown.data > 0.5).mean(0))
    assert middle == pytest.approx(last.data_to_world(where.mean(0)), abs=8)
    user.press(user.panel.accept)
    assert user.panel.bench.fitted.count == 3
    user.press(user.panel.undo)
    assert user.panel.bench.fitted.count == 2


def test_painting_by_hand_is_kept(user, blocks):
    user.add(blocks)
    user.box(LEFT)
    labels = user.layer("objects")
    user.viewer.layers.selection.active = labels
    labels.mode, labels.brush_size = "paint", 5
    user.drag((50, 60), (50, 66))
    painted = user.labels.copy()
    assert painted[50, 66] == 1 and not user.panel.bench.session.strokes
    user.tool("Box")
    user.box(RIGHT)
    np.testing.assert_array_equal(user.labels == 1, painted == 1)
    np.testing.assert_array_equal(user.labels, user.panel.bench.session.result.labels)
    assert user.labels[50, 120] == 2


def test_cancel_frees_the_window_at_once(user, blocks, monkeypatch):
    gate, threads, box = threading.Event(), [], shapecut.Session.box

    def slow_box(session, corners):
        threads.append(threading.current_thread())
        gate.wait(60)
        return box(session, corners)

    user.add(blocks)
    user.box(LEFT)
    with monkeypatch.context() as patch:
        patch.setattr(shapecut.Session, "box", slow_box)
        user.box(RIGHT, wait=False)
        user.until(user.panel.cancel.isVisible)
    user.press(user.panel.cancel)
    assert not user.panel.cancel.isVisible() and len(user.layer("boxes").data) == 4
    user.key("Return")
    gate.set()
    threads[0].join()
    user.drag((5, 5), right=True)
    assert threads[0] is not threading.main_thread()
    assert user.labels.sum() == 1600 and not user.panel.bench.session.pending


def test_errors_are_notifications(user, blocks):
    user.add(blocks)
    user.drag((-4, 50))
    assert "outside the image" in user.messages[0]
    user.viewer.layers.clear()
    user.add(np.zeros((2, 3, 20, 20)))
    user.press(user.panel.find_rectilinear)
    assert "4 axes" in user.messages[1]


def test_deleting_layers_and_hiding_the_panel(user, blocks):
    image = user.add(blocks)
    user.box(LEFT)
    user.viewer.layers.remove(user.layer("outlines"))
    user.box(RIGHT)
    assert user.layer("outlines").nshapes == 2
    user.viewer.layers.remove(user.layer("objects"))
    user.viewer.layers.selection.active = image
    user.box(RIGHT)
    assert user.labels.sum() == 1600
    user.panel.hide()
    user.box(LEFT)
    assert user.labels.sum() == 1600
