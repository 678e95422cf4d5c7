import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import shapecut
from shapecut.io import read_mask
from shapecut.io.masks import read_probability, read_scribbles

ROWS, COLUMNS = np.mgrid[:90, :120]
DISC = np.hypot(ROWS - 40, COLUMNS - 45) < 27
LABELS = DISC + 2 * (np.hypot(ROWS - 50, COLUMNS - 98) < 16)


def painted(labels, *colours):
    return Image.fromarray(np.array(colours, np.uint8)[labels.astype(int)])


def indexed(labels, *colours):
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize(
    "image",
    [
        painted(DISC, 0, 1),
        painted(DISC, 0, 255),
        Image.fromarray(DISC),
        Image.fromarray(DISC * np.uint16(65535)),
        painted(DISC, (0, 0, 0), (255, 255, 255)),
        painted(DISC, (0, 0, 0), (1, 1, 1)),
        painted(DISC, (0, 0, 0), (0, 0, 128)),
        painted(DISC, (68, 1, 84), (253, 231, 36)),
        painted(DISC, (255, 255, 255), (255, 0, 0)),
        painted(DISC, (0, 0, 0, 0), (0, 0, 0, 255)),
        painted(DISC, (255, 255, 255, 0), (255, 0, 0, 128)),
        painted(DISC, (0, 0, 0, 255), (255, 255, 255, 255)),
        indexed(DISC, (0, 0, 0), (128, 0, 0)),
        indexed(~DISC, (255, 255, 255), (0, 0, 0)),
    ],
)
def test_binary_masks_read_alike(tmp_path, image):
    image.save(tmp_path / "mask.png")
    assert_array_equal(read_mask(tmp_path / "mask.png"), DISC)


@pytest.mark.parametrize("values", [DISC, DISC * 1.0, DISC * 0.8 + 0.1, DISC.astype(np.int64)])
def test_tiff_masks_of_any_type(tmp_path, values):
    tifffile.imwrite(tmp_path / "mask.tif", values)
    assert_array_equal(read_mask(tmp_path / "mask.tif"), DISC)


@pytest.mark.parametrize("quality", [30, 75, 95])
@pytest.mark.parametrize(
    "colours", [(0, 255, 255), (0, 128, 255), ((0, 0, 0), (255, 0, 0), (0, 255, 0))]
)
def test_jpeg_noise_is_removed_also_after_saving_as_png(tmp_path, quality, colours):
    painted(LABELS, *colours).save(tmp_path / "mask.jpg", quality=quality)
    Image.open(tmp_path / "mask.jpg").save(tmp_path / "mask.png")
    for name in ("mask.jpg", "mask.png"):
        found = np.unique(read_mask(tmp_path / name), return_inverse=True)[1]
        assert found.max() == len(set(colours)) - 1
        assert (found == np.minimum(LABELS, found.max())).mean() > 0.99


def test_smoothed_edges_are_not_labels(tmp_path):
    painted(DISC, 0, 255).resize((200, 150), Image.Resampling.BICUBIC).save(tmp_path / "mask.png")
    mask = read_mask(tmp_path / "mask.png")
    assert mask.max() == 1
    assert mask.mean() == pytest.approx(DISC.mean(), rel=0.01)


def test_many_instances_keep_their_values(tmp_path):
    labels = np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(3, 0).repeat(3, 1)
    Image.fromarray(labels).save(tmp_path / "mask.png")
    assert_array_equal(read_mask(tmp_path / "mask.png"), labels)


def test_a_colour_has_one_label_across_a_set(tmp_path):
    colours = {}
    for labels in (LABELS, LABELS * ~DISC):
        painted(labels, (0, 0, 0), (255, 0, 0), (0, 0, 255)).save(tmp_path / "mask.png")
        assert_array_equal(read_mask(tmp_path / "mask.png", colours=colours), labels)


def test_scribbles_probabilities_and_a_wrong_size(tmp_path):
    painted(LABELS, 0, 1, 2).save(tmp_path / "strokes.png")
    image = shapecut.read(tmp_path / "strokes.png")
    assert_array_equal(read_scribbles(image.path, image), np.choose(LABELS, [0, 1, -1]))
    assert_array_equal(read_scribbles(image.path, image, 1), np.choose(LABELS, [0, -1, 2]))

    painted(LABELS, (0, 0, 0), (255, 0, 0), (0, 0, 255)).save(tmp_path / "colours.png")
    with pytest.raises(ValueError, match="which is the background"):
        read_scribbles(tmp_path / "colours.png", image)

    painted(DISC, 51, 204).save(tmp_path / "soft.png")
    assert read_probability(tmp_path / "soft.png", image) == pytest.approx(0.2 + 0.6 * DISC)

    painted(DISC.T, 0, 1).save(tmp_path / "turned.png")
    with pytest.raises(ValueError, match=r"turned.png is 90 x 120, but .* is 120 x 90"):
        read_mask(tmp_path / "turned.png", image)
