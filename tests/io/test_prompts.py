import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import shapecut
from shapecut.io import Annotation, MarkFile, MaskSet, Prompts, list_images


@pytest.fixture
def image(tmp_path, noise):
    Image.fromarray(noise(40, 60)).save(tmp_path / "Cat.png")
    return shapecut.read(tmp_path / "Cat.png")


def arguments(image, name, text, **options):
    path = image.path.with_name(name)
    path.write_text(text if isinstance(text, str) else json.dumps(text), newline="")
    return Prompts(marks=MarkFile(path, **options)).arguments(image)


@pytest.mark.parametrize(
    "text",
    [
        "x0,y0,x1,y1\n10.5,5,30,25",
        "id,x0,y0,x1,y1\n1,10.5,5,30,25\nTotal,10.5,5,30,25\n",
        "\ufeffImage, X0, Y0, X1, Y1\r\ncat.jpg, 10.5, 5, 30, 25\r\ndog.jpg,1,2,3,4\r\n,,,,\r\n",
        "sep=;\nBoxes, 2 May\n\nfile;xmin;ymin;xmax;ymax\nC:\\photos\\CAT.PNG;10,5;5;30;25\n",
        "x1\ty1\tx2\ty2\tnote\n10.5\t5\t30\t25\tfine\n",
        'x (px),y (px),width,height\n"10.5",5,19.5,20\n',
        "filename,width,height,class,xmin,ymin,xmax,ymax\nCat.png,60,40,cat,10.5,5,30,25\n",
    ],
)
def test_boxes_as_spreadsheets_save_them(image, text):
    assert arguments(image, "boxes.csv", text) == {"box": [[5, 10.5, 25, 30]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10,5,30,25", "header row with the columns x0,y0,x1,y1 or x,y"),
        ("x,y\n3,4\n5,", "line 3, y: expected a number"),
        ("x,y\n3,5,4", "line 2 has 3 cells"),
        ('x,y\n"1,234",5', "could be a decimal or thousands"),
        ("x;y\n1.234;5", "could be a decimal or thousands"),
        ("x0,y0,x1,y1\n30,5,10,25", "line 2: a box's ends must be greater"),
        ("x,y\n60,4", "lies outside Cat.png, which is 60 x 40"),
        ("image,x,y\ndog.png,3,4", "no entry for Cat.png"),
        ("i,j,k\n1,2,3", "is 2-D"),
        ("lon,lat\n1,2", "no georeferencing"),
    ],
)
def test_a_doubtful_table_names_the_cause(image, text, cause):
    with pytest.raises(ValueError, match=cause):
        arguments(image, "boxes.csv", text)


def test_points_are_joined_by_id_or_by_box(image):
    text = "x,y,id,label\n1,2,a,\n3.9,4,b,\n5,6,a,\n7,8,,Background"
    seeds = arguments(image, "points.csv", text)["seeds"]
    assert seeds[[2, 4, 6, 8], [1, 3, 5, 7]].tolist() == [1, 2, 1, -1]
    assert np.count_nonzero(seeds) == 4

    marks = [
        Annotation.box((0, 0, 9, 9)),
        Annotation.box((20, 0, 29, 9)),
        Annotation.point((25, 3)),
    ]
    assert Prompts(marks).arguments(image)["seeds"][3, 25] == 2
    with pytest.raises(ValueError, match="names each one's part"):
        Prompts(marks).arguments(image, parts=(1, 2))


@pytest.mark.parametrize(
    "text", ["x,y\n10.2,20.2", "x,y\n400005.1,5999989.9", "lon,lat\n{},{}", "x,y\n{},{}"]
)
def test_points_on_a_map_in_pixels_metres_or_degrees(geotiff, noise, text):
    image = shapecut.read(geotiff(noise(40, 60)))
    to_degrees = pytest.importorskip("pyproj").Transformer.from_crs(32633, 4326, always_xy=True)
    given = arguments(image, "a.csv", text.format(*to_degrees.transform(400005.1, 5999989.9)))
    assert np.argwhere(given["seeds"]).tolist() == [[20, 10]]


def test_voxel_indices_follow_the_file(tmp_path, noise):
    nibabel = pytest.importorskip("nibabel")
    affine = np.array([[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    voxels = noise(8, 9, 10)
    nibabel.Nifti1Image(voxels, affine).to_filename(tmp_path / "a.nii")
    image = shapecut.read(tmp_path / "a.nii")
    given = Prompts([Annotation.box((1, 2, 3, 4, 6, 8)), Annotation.point((2, 3, 4))]).arguments(
        image
    )
    window = tuple(map(slice, *np.reshape(given["box"], (2, 3)).astype(int)))
    assert sorted(image[window].flat) == sorted(voxels[1:4, 2:6, 3:8].flat)
    assert image[given["seeds"] > 0] == voxels[2, 3, 4]


def coco(*entries, width=60):
    return {
        "images": [{"id": 7, "file_name": "val/Cat.png", "width": width, "height": 40}],
        "categories": [{"id": 1, "name": "cat"}, {"id": 5, "name": "bowl"}],
        "annotations": [{"image_id": 7, "category_id": 1} | entry for entry in entries],
    }


def test_coco_prompts(image):
    assert arguments(image, "a.json", coco({"bbox": [10, 5, 20, 8]})) == {"box": [[5, 10, 13, 30]]}
    outline = coco({"segmentation": [[10, 5, 30, 5, 30, 13, 10, 13]]})
    assert arguments(image, "a.json", outline)["mask"].sum() == 160
    assert arguments(image, "a.json", coco()) is None
    with pytest.raises(ValueError, match="drawn on 30 x 40 pixels; the image has 60 x 40"):
        arguments(image, "a.json", coco(width=30))


def test_labelme_prompts(image):
    shapes = [
        {"label": "cat", "shape_type": "rectangle", "points": [[30, 25], [10, 5]]},
        {"label": "_background_", "shape_type": "line", "points": [[0, 1], [9, 1]]},
    ]
    given = arguments(image, "a.json", {"imagePath": "..\\Cat.png", "shapes": shapes})
    assert given["box"] == [[5, 10, 25, 30]]
    assert given["seeds"][1, :10].sum() == given["seeds"].sum() == -10


def test_training_outlines_are_parts_until_a_category_repeats(tmp_path):
    bow_tie = {"segmentation": [[0, 0, 20, 20, 20, 0, 0, 20]]}
    bowl = {"segmentation": {"size": [40, 60], "counts": [2000, 40, 360]}, "category_id": 5}
    (tmp_path / "a.json").write_text(json.dumps(coco(bow_tie, bowl)))
    cases = MaskSet([tmp_path / "a.json"])
    assert (cases.categories, cases.instances) == ({"bowl": 1, "cat": 2}, False)
    assert np.bincount(cases.masks[0].ravel())[1:].tolist() == [40, 200]
    assert MaskSet([tmp_path / "a.json"], categories=["bowl"]).masks[0].sum() == 40
    with pytest.raises(ValueError, match="no outlines of dog"):
        MaskSet([tmp_path / "a.json"], categories=["dog"])

    (tmp_path / "a.json").write_text(json.dumps(coco(bow_tie, bowl | {"category_id": 1})))
    assert MaskSet([tmp_path / "a.json"]).instances


def test_masks_find_their_images(tmp_path):
    names = {"a.png": "A.JPG", "b2_mask.png": "b2.bmp", "b10.TIF": "b10_0000.png"}
    for folder in ("masks", "images"):
        (tmp_path / folder).mkdir()
        for junk in ("Thumbs.db", "._a.png", "dataset.json"):
            (tmp_path / folder / junk).write_text("{}")
    for width, (mask, image) in enumerate(names.items(), start=4):
        Image.new("L", (width, 3), 255).save(tmp_path / "masks" / mask)
        Image.new("L", (width, 3)).save(tmp_path / "images" / image)
    cases = MaskSet([tmp_path / "masks"], [tmp_path / "images"])
    assert [image.path.name for image in cases.images] == list(names.values())
    assert_array_equal(cases.masks[2], np.ones((3, 6)))

    (tmp_path / "groups.csv").write_text("Image;Patient\nA.JPG;p1\nb2;p2\nb10.png;p1\n")
    assert cases.groups(tmp_path / "groups.csv") == ["p1", "p2", "p1"]

    (tmp_path / "images" / "A.JPG").unlink()
    with pytest.raises(ValueError, match=r"no image is named like .*a\.png"):
        MaskSet([tmp_path / "masks"], [tmp_path / "images"])
    assert len(list_images([tmp_path / "**" / "b*", tmp_path / "images"])) == 4
    with pytest.raises(FileNotFoundError, match="does not exist"):
        list_images([tmp_path / "*.heic"])
