import csv
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from shapecut.io import Annotation, MarkFile, Prompts
from shapecut.scale import Segmentation, batch
from shapecut.scale.workers import Workers

JOB = Segmentation(prompts=Prompts([Annotation.box((5, 5, 55, 45))]))


def draw(path, width=20, noise=3):
    pixels = np.random.default_rng(width).normal(80, noise, (50, 60))
    pixels[15:35, 15 : 15 + width] += 90
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)


def area(path):
    return np.count_nonzero(Image.open(path))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    for width in range(20, 26):
        draw(tmp_path / "in" / f"{width}.png", width)
    return tmp_path / "in"


def test_a_bad_file_is_reported_and_workers_change_nothing(tmp_path, folder):
    (folder / "22b.png").write_bytes((folder / "22.png").read_bytes()[:200])
    for workers in (1, 2):
        report = batch(JOB, [folder], tmp_path / str(workers), workers=workers)
        assert [record.name for record in report.failed] == ["22b.png"]
        assert "truncated" in report.failed[0].error
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    assert [area(tmp_path / "2" / f"{width}.png") for width in (20, 25)] == [400, 500]


def test_an_interrupted_run_resumes(tmp_path, folder):
    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch(JOB, [folder], tmp_path / "out", workers=1, progress=interrupt)
    (tmp_path / "out" / "21.png").unlink()
    assert batch(JOB, [folder], tmp_path / "out", workers=1).resumed == 3
    batch(JOB, [folder], tmp_path / "whole", workers=1)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert not batch(JOB, [folder], tmp_path / "out", format="csv", workers=1).failed
    assert batch(JOB, [folder], tmp_path / "out", workers=1).resumed == 6


def test_resuming_is_not_fooled(tmp_path):
    source, output = tmp_path / "in" / "a.bmp", tmp_path / "out" / "a.png"
    draw(source)
    batch(JOB, [source], output.parent)

    before = source.stat()
    draw(source, width=30)
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.stat().st_size == before.st_size
    assert "--overwrite" in batch(JOB, [source], output.parent).failed[0].error
    assert area(output) == 400
    assert not batch(JOB, [source], output.parent, overwrite=True).failed
    assert area(output) == 600

    other = Segmentation(prompts=Prompts([Annotation.box((5, 5, 55, 44))]))
    assert "--overwrite" in batch(other, [source], output.parent).failed[0].error

    output.write_text("corrected by hand")
    assert "exists" in batch(JOB, [source], output.parent).failed[0].error
    assert output.read_text() == "corrected by hand"


def test_an_edited_row_redoes_only_its_image(tmp_path, folder):
    rows = "image,x0,y0,x1,y1\n20.png,5,5,55,45\n21.png,5,5,55,{}\n"
    for bottom, resumed in ((45, 0), (44, 1)):
        (tmp_path / "boxes.csv").write_text(rows.format(bottom))
        job = Segmentation(prompts=Prompts(marks=MarkFile(tmp_path / "boxes.csv")))
        report = batch(job, [folder], tmp_path / "out", workers=1, overwrite=True)
        assert (report.resumed, len(report.failed)) == (resumed, 4)


def test_outputs_neither_clash_nor_replace_inputs(tmp_path):
    for name in ("x/a.png", "x/a.bmp", "y/a.png"):
        draw(tmp_path / name)
    batch(JOB, [tmp_path / "?" / "*"], tmp_path / "out", workers=1)
    written = {path.relative_to(tmp_path / "out") for path in tmp_path.glob("out/*/*.png")}
    assert sorted(map(str, written)) == ["x/a.bmp.png", "x/a.png.png", "y/a.png"]

    before = contents(tmp_path / "y")
    report = batch(JOB, [tmp_path / "y"], tmp_path / "y", overwrite=True, review=False)
    assert "is an input" in report.failed[0].error
    assert contents(tmp_path / "y") == before


def test_outputs_beside_the_inputs_are_not_taken_for_inputs(tmp_path):
    draw(tmp_path / "a.bmp")
    for resumed in (0, 1):
        report = batch(JOB, [tmp_path], tmp_path, overlays=tmp_path)
        assert (len(report.records), report.resumed) == (1, resumed)


@pytest.mark.parametrize("suffix", ["csv", "json", "geojson", "gpkg"])
def test_one_file_for_all(tmp_path, folder, suffix):
    output = tmp_path / f"all.{suffix}"
    batch(JOB, [folder], output, workers=1)
    if suffix == "csv":
        areas = [int(row["area"]) for row in csv.DictReader(output.read_text().splitlines())]
    elif suffix == "json":
        entries = json.loads(output.read_text())["annotations"]
        assert [(each["id"], each["image_id"]) for each in entries] == [(k, k) for k in range(1, 7)]
        areas = [entry["area"] for entry in entries]
    else:
        areas = list(pytest.importorskip("geopandas").read_file(output)["area"])
    assert areas == list(range(400, 501, 20))
    assert {path.name for path in tmp_path.iterdir()} == {"in", output.name, "all.review.html"}


def test_the_sheet_puts_doubt_first_and_names_stay_text(tmp_path, folder):
    draw(folder / '"><img src=x onerror=alert(1)>#.png', noise=70)
    report = batch(JOB, [folder], tmp_path / "out", workers=1)
    page = report.sheet.read_text()
    if chromium := shutil.which("chromium"):
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        command = [chromium, *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
        page = subprocess.check_output([*command, report.sheet.as_uri()], text=True, timeout=120)
    assert len(re.findall(r'<img alt="[^"]*" src="data:image/jpeg;base64,', page)) == 7
    assert re.findall(r'href="([^"]*)"', page)[0].startswith("./%22%3E%3Cimg")
    assert "&lt;img src=x onerror=alert(1)&gt;#.png</a>" in page
    confidences = [float(value) for value in re.findall(r'<meter[^>]* value="([^"]*)"', page)]
    assert confidences == sorted(round(record.confidence, 3) for record in report.records)


def test_a_task_that_kills_its_process_fails_alone():
    with Workers(2) as pool:
        outcomes = dict(pool.attempt(lambda n: os._exit(1) if n == 2 else 1 / (n - 4), range(12)))
    assert isinstance(outcomes.pop(2), ChildProcessError)
    assert isinstance(outcomes.pop(4), ZeroDivisionError)
    assert outcomes == {n: 1 / (n - 4) for n in range(12) if n not in (2, 4)}


def test_workers_do_not_outlive_a_killed_parent():
    script = """
import os, shapecut.scale.workers as workers
with workers.Workers(2) as pool:
    pool.map(abs, range(4))
    os._exit(0)
"""
    # The pipes close only when every process that inherited them has ended.
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode
        == 0
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_files(tmp_path, folder, cluster):
    address, workers = cluster
    for width in range(8, 20):
        draw(folder / f"{width}.png", width)
    batch(JOB, [folder], tmp_path / "here", workers=1)
    kill = lambda done, total: done == 3 and workers[0].kill()  # noqa: E731
    assert not batch(JOB, [folder], tmp_path / "there", scheduler=address, progress=kill).failed
    assert workers[0].poll() is not None
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
