import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from shapecut.cli import main
from shapecut.metrics import iou
from shapecut.samples import files

nibabel = pytest.importorskip("nibabel")
geopandas = pytest.importorskip("geopandas")

CARD = np.zeros((80, 120), bool)
CARD[20:50, 40:100] = True
PHOTO = np.random.default_rng(0).normal(60 + 120 * CARD, 4).astype(np.uint8)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    files.write(folder)
    return folder


@pytest.fixture
def run(tmp_path, examples, monkeypatch, capsys):
    """Runs a command line beside demo/ and card.png, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("demo").symlink_to(examples)
    Image.fromarray(PHOTO).save("card.png")

    def run(line, status=0):
        code, printed = main(shlex.split(line)), capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    return run


def pixels(path):
    return np.array(Image.open(path))


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "shapecut", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "footprints" in done.stdout
    assert not any(name in done.stderr for name in ("numba", "numpy", "scipy", "PIL"))


@pytest.mark.parametrize(
    "prompt",
    [
        "--box 30,10,110,60",
        "--box 30,10,110,60 --prior rectilinear",
        "--point 70,30 --background-point 5,5",
        "--scribbles strokes.png",
        "--mask rough.png",
        "--probability rough.png",
        "--prompts boxes.csv",
    ],
)
def test_segment_from_each_prompt(run, prompt):
    strokes = np.zeros(CARD.shape, np.uint8)
    strokes[35, 50:90], strokes[70, 10:110] = 1, 2
    Image.fromarray(strokes).save("strokes.png")
    Image.fromarray(np.roll(CARD, 2, axis=1) * np.uint8(255)).save("rough.png")
    Path("boxes.csv").write_text("image,x0,y0,x1,y1\ncard.png,30,10,110,60\n")
    assert "1 object" in run(f"segment card.png {prompt} -o out.png --overlay look.jpg")
    assert iou(pixels("out.png"), CARD) > 0.95
    assert pixels("look.jpg").shape == (80, 120, 3)


def test_everything_refers_to_the_upright_photo(run):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save("phone.jpg", exif=exif, quality=95)
    for output in ("out.png", "out.json"):
        run(f"segment phone.jpg --box 30,10,110,60 -o {output}")
    assert iou(pixels("out.png"), CARD) > 0.98
    assert json.loads(Path("out.json").read_text())["annotations"][0]["bbox"] == [40, 20, 60, 30]


def test_a_box_in_a_volume_is_in_the_files_indices(run):
    truth = np.zeros((20, 24, 30), bool)
    truth[2:9, 5:12, 18:27] = True
    affine = np.array([[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    nibabel.Nifti1Image(truth * np.int16(500), affine).to_filename("scan.nii")
    run("segment scan.nii --box 0,3,16,11,14,29 -o out.nii.gz --overlay look.png")
    assert_array_equal(nibabel.load("out.nii.gz").dataobj, truth)
    assert "--follow" in run("segment scan.nii --box 0,3,11,14 -o flat.nii.gz", 1)


@pytest.mark.parametrize("options", ["", "--classic", "--min-area 1000 --max-area 2500"])
def test_find(run, options):
    run(f"find card.png {options} -o out.png")
    assert iou(pixels("out.png"), CARD) > 0.95


def test_find_respects_the_area(run):
    assert "nothing found" in run("find card.png --min-area 5000 -o out.csv")


def test_follow_frames_and_stacks(run):
    shifts = range(-6, 6, 2)
    frames, truth = (np.stack([np.roll(a, n, axis=1) for n in shifts]) for a in (PHOTO, CARD))
    Path("video").mkdir()
    for number, frame in enumerate(frames, start=8):
        Image.fromarray(frame).save(f"video/{number}.png")
    tifffile.imwrite("stack.tif", frames)
    prompt = "--follow --start 3 --box 34,14,106,56"
    run(f"segment video {prompt} -o out")
    assert iou([pixels(f"out/{number}.png") for number in range(8, 14)], truth) > 0.95
    run(f"segment video {prompt} -o track.csv")
    assert [int(row["x0"]) - 40 for row in rows_of("track.csv")] == list(shifts)
    run(f"segment stack.tif {prompt} -o out.tif")
    assert iou(tifffile.imread("out.tif"), truth) > 0.95


def test_scan(run):
    assert "4 pages" in run("scan demo/flatbed.png -o print.jpg")
    assert len(list(Path().glob("print_page?.jpg"))) == 4
    assert "4 images done" in run("scan demo/pages -o flat --workers 1")
    height, width = pixels("flat/page_0.png").shape[:2]
    assert min(width / height, height / width) == pytest.approx(2**-0.5, rel=0.05)

    pages = [Image.open(f"demo/pages/page_{number}.jpg") for number in range(2)]
    pages[0].save("both.tif", save_all=True, append_images=pages[1:])
    assert "2 pages" in run("scan both.tif -o both.png")
    Image.new("L", (90, 90), 200).save("blank.png")
    assert "found no page" in run("scan blank.png -o none.png", 1)


def test_footprints_beat_their_rough_mask(run):
    assert "refined" in run("footprints demo/town.tif demo/town_rough.tif -o out.gpkg")
    assert geopandas.read_file("out.gpkg").crs == files.TOWN_CRS
    for name, result in (("before", "demo/town_rough.tif"), ("after", "out.gpkg")):
        run(f"evaluate {result} --truth demo/town_truth.tif -o {name}.csv")
    assert float(rows_of("after.csv")[0]["iou"]) > float(rows_of("before.csv")[0]["iou"]) + 0.02


def test_a_model_works_on_volumes_stored_another_way(run):
    learned = run(
        "learn demo/volumes/masks/case_0[0-3]* --images demo/volumes/images --folds 0 -o m.npz"
    )
    assert "4 examples" in learned
    lps = nibabel.orientations.axcodes2ornt("LPS")
    Path("lps").mkdir()
    nibabel.load("demo/volumes/new/case_12.nii.gz").as_reoriented(lps).to_filename(
        "lps/case_12.nii"
    )
    run("segment lps --prior m.npz -o from_lps")
    run("segment demo/volumes/new/case_12.nii.gz --prior m.npz -o from_ras.nii.gz")
    turned = nibabel.as_closest_canonical(nibabel.load("from_lps/case_12.nii.gz"))
    assert_array_equal(turned.dataobj, nibabel.load("from_ras.nii.gz").dataobj)
    run("evaluate from_lps --truth demo/volumes/new_masks -o scores.csv")
    assert float(rows_of("scores.csv")[0]["dice"]) > 0.8


def test_learn_reports_and_cross_validation_keeps_groups_together(run):
    Image.fromarray(CARD).save("odd.png")
    learned = run("learn demo/fish/masks odd.png -o fish.npz --plot fish.png")
    assert "Held-out IoU" in learned
    assert "odd.png" in learned.splitlines()[-1]
    assert pixels("fish.png").ndim == 3

    groups = "".join(f"fish_{number:02},tank {number % 4}\n" for number in range(20))
    Path("groups.csv").write_text("image,group\n" + groups)
    cases = "demo/fish/masks --images demo/fish/images --groups groups.csv"
    assert "20 cases" in run(f"evaluate {cases} --cross-validate --shape-only --folds 2 -o cv.csv")
    folds = [row["fold"] for row in rows_of("cv.csv")]
    assert folds == folds[:4] * 5
    assert len(set(folds)) == 2


def test_demo_writes_its_files_and_keeps_edits(run):
    run("demo -o examples --files")
    Path("examples/flatbed.png").write_text("mine")
    assert "--overwrite" in run("demo -o examples --files", 1)
    assert Path("examples/town.tif").read_bytes() == Path("demo/town.tif").read_bytes()


def test_a_batch_names_its_bad_file_and_fails(run):
    Path("bad\x1b[2J.png").write_text("not a picture")
    printed = run("find *.png -o out --workers 1", 1)
    assert (
        printed == "shapecut: bad\\x1b[2J.png: it is not in an image format that shapecut reads\n"
    )
    assert iou(pixels("out/card.png"), CARD) > 0.95


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("segment card.png", 2, "Missing option"),
        ("segment card.png --box 1,2,3 -o a.png", 2, "4 or 6 numbers"),
        ("segment card.png --box 30,10,20,60 -o a.png", 1, "greater than its starts"),
        ("segment card.png --box 300,10,400,60 -o a.png", 1, "outside card.png, which is 120 x 80"),
        ("segment card.png -o a.png", 1, "say what to outline"),
        ("segment card.png --point 5,5 --prior card.png -o a.png", 1, "card.png"),
        ("segment card.png --point 5,5 --prior square -o a.png", 1, "square"),
        ("segment card.png --point 5,5 --mask demo/flatbed.png -o a.png", 1, "is 850 x 1100"),
        ("find missing.png -o a.png", 1, "does not exist"),
        ("find card.png -o a.docx", 1, "must be one of"),
        ("find card.png -o a.png --overlay a.png", 1, "must differ"),
        ("find card.png -o card.png --overwrite", 1, "is an input"),
        ("find card.png -o demo/flatbed.png", 1, "--overwrite"),
        ("find card.png --bands 2 -o a.png", 1, "from 1 to 1"),
        ("find demo/pages -o a.png", 1, "must be a folder"),
        ("footprints demo/town.tif card.png -o a.gpkg", 1, "120 x 80"),
        ("footprints demo/town.tif demo/town_rough.tif -o a.png", 1, "must end in .gpkg"),
        ("learn demo/fish/masks --images demo/fish/new -o a.npz", 1, "no image is named like"),
        ("learn card.png -o card.png --overwrite", 1, "is an input"),
        ("evaluate card.png", 1, "--truth"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(run, line, status, cause):
    (message,) = run(line, status).splitlines()
    assert message.startswith("shapecut: error: ")
    assert cause in message
    assert sorted(path.name for path in Path().iterdir()) == ["card.png", "demo"]
    assert_array_equal(pixels("card.png"), PHOTO)
