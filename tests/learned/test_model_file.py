"""Saving and loading, and what a bad file gets."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from shapecut import ShapePrior, segment
from shapecut.learned import model_file
from shapecut.metrics import iou


@pytest.fixture
def saved(full_prior, tmp_path):
    full_prior.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = {name: changes.get(name, lambda same: same)(array) for name, array in file.items()}
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def test_a_loaded_prior_gives_the_same_result(prior, new_fish, box_of, tmp_path):
    prior.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    image, truth = new_fish[0]
    copies = prior, ShapePrior.load(tmp_path / "model"), pickle.loads(pickle.dumps(prior))
    results = [segment(image, box=box_of(truth), prior=one) for one in copies]
    assert len({(result.mask.tobytes(), result.confidence) for result in results}) == 1
    assert len({(repr(one), one.held_out_iou) for one in copies}) == 1


def test_the_file_holds_only_numbers(saved):
    with np.load(saved, allow_pickle=False) as file:
        assert {array.dtype.kind for array in file.values()} <= set("iuf")
        assert (file["shapecut_format"], file["features_version"]) == (1, 1)


def test_a_model_of_format_1_still_opens_and_segments(new_fish):
    prior = ShapePrior.load(Path(__file__).with_name("format1.npz"))
    for image, truth in new_fish:
        assert iou(segment(image, prior=prior).mask, truth) > 0.9


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match=r"model\.npz .*truncated"):
        ShapePrior.load(saved)


def test_a_changed_byte_is_refused_or_harmless(saved, full_prior):
    original, refused = saved.read_bytes(), 0
    for at in np.linspace(0, len(original) - 1, 150).astype(int):
        saved.write_bytes(original[:at] + bytes([original[at] ^ 0x55]) + original[at + 1 :])
        try:
            np.testing.assert_array_equal(ShapePrior.load(saved).mean_shape, full_prior.mean_shape)
        except ValueError as error:
            refused += str(error).startswith(str(saved))
    assert refused > 130


def test_foreign_files(tmp_path):
    np.savez(tmp_path / "other.npz", weights=np.ones(3))
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps({}))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a shapecut model"):
            ShapePrior.load(path)
    with pytest.raises(FileNotFoundError):
        ShapePrior.load(tmp_path / "absent.npz")


def test_a_pickled_array_is_never_opened(saved, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    rewrite(saved, labels=lambda _: np.array([Touches()]))
    with pytest.raises(ValueError, match="'labels' should not be object"):
        ShapePrior.load(saved)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["shapecut_format", "features_version"])
def test_a_newer_file_asks_for_an_upgrade(saved, name):
    rewrite(saved, **{name: lambda _: 2})
    with pytest.raises(ValueError, match="upgrade"):
        ShapePrior.load(saved)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("shapes", lambda array: array[..., 1:]),
        ("shapes", lambda array: array * 0),
        ("shapes", lambda array: None),
        ("stretches", lambda array: array[1:]),
        ("stretches", lambda array: -array),
        ("reach", lambda array: array * np.nan),
        ("labels", lambda array: array - 1),
        ("mirrors", lambda array: np.array([2])),
        ("rotation", lambda array: 1e9),
        ("sizes", lambda array: array * 0),
        ("bands", lambda array: 3),
        ("round1_layer0", lambda array: array[:, 1:]),
        ("round3_layer2", lambda array: array * np.inf),
        ("template", lambda array: array[1:]),
        ("pattern", lambda array: array[:, 1:]),
        ("template_scores", lambda array: array * 0),
    ],
)
def test_an_inconsistent_file(saved, name, change):
    rewrite(saved, **{name: change})
    with pytest.raises(ValueError, match="is damaged: "):
        ShapePrior.load(saved)


def test_a_header_that_declares_more_than_the_file_holds(saved):
    rewrite(saved, rebuilt=lambda _: None)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (2**30,)}
    )
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("rebuilt.npy", header.getvalue())
    with pytest.raises(ValueError, match="'rebuilt' should not be"):
        ShapePrior.load(saved)


def test_a_file_that_unpacks_past_the_limit(saved):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("large.npy", b"")
        archive.getinfo("large.npy").file_size = model_file.MAX_BYTES
    with pytest.raises(ValueError, match="over the limit"):
        ShapePrior.load(saved)
