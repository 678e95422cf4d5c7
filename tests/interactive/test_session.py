import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from PIL import Image

import shapecut
from shapecut import Session, Teacher, segment
from shapecut.interactive.strokes import Stroke
from shapecut.metrics import iou
from shapecut.plain.prior import PlainPrior
from shapecut.samples import creatures
from shapecut.samples.rectilinear import noisy_shape

LEFT, RIGHT = (22, 12, 78, 68), (22, 92, 78, 148)


@pytest.fixture
def blocks():
    image = np.random.default_rng(0).normal(60, 4, (100, 160))
    image[30:70, 20:60] += 120
    image[30:70, 100:140] += 120
    image.flags.writeable = False
    return image


@pytest.fixture(scope="module")
def fish():
    return creatures.training_set("fish", 6)


def box_round(mask):
    where = np.argwhere(mask)
    return (*(where.min(0) - 3).clip(0), *where.max(0) + 4)


@pytest.mark.parametrize("kind", [None, "rectilinear", "learned"])
@pytest.mark.parametrize("boxed", [True, False])
def test_every_step_is_what_segment_gives(fish, kind, boxed):
    images, masks = fish
    prior = shapecut.ShapePrior.fit(masks[1:]) if kind == "learned" else kind
    box = box_round(masks[0]) if boxed else None
    session, seeds = Session(images[0], prior), np.zeros(masks[0].shape, int)
    if boxed:
        session.box(box)
    rng = np.random.default_rng(1)
    for background in (False, True, False, True):
        point = rng.choice(np.argwhere(masks[0] != background))
        seeds[tuple(point)] = -1 if background else 1
        result = session.click(point, background=background)
        expected = segment(images[0], box=box, seeds=seeds, prior=prior)
        np.testing.assert_array_equal(result.labels, expected.labels)
        assert result.confidence == expected.confidence


def test_overlapping_boxes_are_parted_as_segment_parts_them(blocks):
    boxes = [(22, 12, 78, 48), (22, 36, 78, 68), RIGHT]
    session = Session(blocks)
    for box in boxes:
        session.box(box)
    np.testing.assert_array_equal(session.result.labels, segment(blocks, box=boxes).labels)


def test_parts_in_a_volume():
    volumes, labels = creatures.volume_set(4)
    prior, box = shapecut.ShapePrior.fit(labels[1:]), box_round(labels[0])
    point, seeds = tuple(np.argwhere(labels[0] == 1)[0]), np.zeros(labels[0].shape, int)
    seeds[point] = 2
    session = Session(volumes[0], prior)
    session.box(box)
    expected = segment(volumes[0], box=box, seeds=seeds, prior=prior)
    np.testing.assert_array_equal(session.click(point, part=2).labels, expected.labels)
    session.prior = None
    assert [found.id for found in session.result.objects] == [1] and session.result.mask[point]


def test_a_correction_outlines_only_its_own_object(blocks, monkeypatch):
    session, asked, outline = Session(blocks), [], PlainPrior.outline
    session.box(LEFT)
    right = session.box(RIGHT).objects[1]
    monkeypatch.setattr(PlainPrior, "outline", lambda *given: asked.append(0) or outline(*given))
    result = session.click((35, 25), background=True)
    assert len(asked) == 1 and result.objects[1] is right and not result.mask[35, 25]


def test_which_object_a_prompt_is_meant_for(blocks):
    session = Session(blocks)
    session.click((5, 80), background=True)
    assert not session.result.objects
    session.box(LEFT)
    session.box((25, 15, 75, 65))
    assert session.boxes == [(25, 15, 75, 65)] and len(session.strokes) == 1
    assert session.click((50, 120)).labels[50, 120] == 2
    session.accept()
    session.click((35, 25), background=True)
    assert [found.id for found in session.pending] == [1]
    assert [found.id for found in session.accepted] == [2]


def test_undo_retraces_every_kind_of_step(blocks):
    session = Session(blocks)
    steps = [
        lambda: session.box(LEFT),
        lambda: session.stroke([(32, 52), (68, 52)], background=True, radius=2),
        session.accept,
        lambda: session.box(RIGHT),
        session.clear,
        lambda: session.remove((50, 30)),
        lambda: session.edit(blocks > 120),
    ]
    seen = []
    for step in steps:
        seen.append((session.result.objects, session.accepted, session.boxes))
        step()
    for before in reversed(seen):
        assert (session.undo().objects, session.accepted, session.boxes) == before
    assert not session.can_undo and not session.undo().objects


def test_changing_the_prior_reoutlines_only_pending_objects(blocks):
    session = Session(blocks)
    session.box(LEFT)
    (kept,) = session.accept().objects
    session.box(RIGHT)
    session.click((50, 120))
    session.prior = "rectilinear"
    assert session.accepted == [kept] and session.pending[0].fitted is not None
    session.undo()
    assert session.pending[0].fitted.equals(
        segment(blocks, RIGHT, prior="rectilinear").objects[0].fitted
    )


def test_later_objects_keep_out_of_accepted_ones(blocks):
    session = Session(blocks)
    session.edit(np.pad(np.full((40, 10), 5), ((30, 30), (20, 130))))
    first, second = session.box(LEFT).objects
    assert (first.id, first.patch.sum(), second.id, second.patch.sum()) == (5, 400, 6, 1200)


def test_edit_accepts_only_what_changed(blocks):
    session = Session(blocks)
    session.box(LEFT)
    untouched = session.box(RIGHT).objects[1]
    labels = session.result.labels.copy()
    labels[30:35, 20:60], labels[0, 0] = 0, 9
    np.testing.assert_array_equal(session.edit(labels).labels, labels)
    assert session.pending == [untouched] and [found.id for found in session.accepted] == [1, 9]


def test_found_objects_can_be_corrected_and_are_not_found_twice():
    scene = noisy_shape("L", angle=20)
    session = Session(scene.image, "rectilinear")
    (found,) = session.find().objects
    assert found.polygon.equals(shapecut.find_rectilinear(scene.image)[0].polygon)
    assert session.find().objects == [found]
    point = tuple(np.argwhere(found.mask)[0])
    corrected = session.click(point, background=True).mask
    assert not corrected[point] and iou(corrected, found.mask) > 0.7


def test_teacher_follows_acceptance_across_images(fish):
    images, masks = fish
    teacher = Teacher(appearance=False)
    session = Session(images[0], teacher)
    box = box_round(masks[0])
    np.testing.assert_array_equal(session.box(box).labels, segment(images[0], box).labels)
    for image, mask in zip(images[1:], masks[1:], strict=True):
        Session(image, teacher).edit(mask)
    prior = teacher.prior
    assert prior.count == 5 and teacher.prior is prior
    assert iou(session.box(box).mask, segment(images[0], box, prior=prior).mask) == 1
    window, expected = session.expected_shape()
    assert iou(expected > 0.5, masks[0][window]) > 0.5
    session.accept()
    assert len(teacher) == 6
    session.undo()
    assert len(teacher) == 5
    session.accept()
    teacher.forget()
    session.box((0, 0, 9, 9))
    assert len(teacher) == 0 and teacher.prior is None


def test_teacher_with_appearance_needs_no_prompt(fish):
    images, masks = fish
    teacher = Teacher(wait=False)
    for image, mask in zip(images[1:], masks[1:], strict=True):
        teacher.add(Session(image).edit(mask))
    session = Session(images[0], teacher)
    with pytest.raises(ValueError, match="fitted with images"):
        session.detect()
    teacher.fit()
    assert iou(session.detect().mask, masks[0]) > 0.7
    pair = Session(np.hstack(images[:2]), teacher)
    pair.detect()
    assert iou(pair.detect().mask, np.hstack(masks[:2])) > 0.7
    with pytest.raises(ValueError, match="examples are 2-D"):
        Session(np.zeros((20, 20, 20)), teacher).edit(np.ones((20, 20, 20), int))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda session: session.box((50, 50, 10, 10)), "reversed"),
        (lambda session: session.click((1e30, 5)), "outside the image"),
        (lambda session: session.click((1, 2, 3)), "2 finite numbers"),
        (lambda session: session.click((np.nan, 2)), "2 finite numbers"),
        (lambda session: session.stroke([]), "2 finite numbers"),
        (lambda session: session.click((1, 2), radius=-1), "radius"),
        (lambda session: session.click((1, 2), part=2), "part"),
        (lambda session: session.edit(np.zeros((3, 3), int)), "image's shape"),
        (lambda session: setattr(session, "prior", "round"), "prior must be"),
    ],
)
def test_bad_input_names_its_cause_and_loses_nothing(blocks, step, cause):
    session = Session(blocks)
    before = session.box(LEFT)
    with pytest.raises(ValueError, match=cause):
        step(session)
    assert session.result is before and session.prior is None
    assert not session.undo().objects


def test_copies_and_threads(blocks):
    session = Session(blocks)
    branch = session.copy()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(session.box, [LEFT, RIGHT]))
    assert session.result.mask.sum() == 3200 and not branch.result.objects


@pytest.mark.parametrize("seed", range(5))
def test_a_stroke_is_the_pixels_near_its_line(seed):
    rng = np.random.default_rng(seed)
    path, radius, shape = rng.integers(-20, 120, (4, 2)), rng.uniform(0.5, 6), (90, 100)
    everywhere = np.argwhere(np.ones(shape))
    near = shapely.distance(shapely.LineString(path), shapely.points(everywhere)) <= radius
    pixels = Stroke.checked(path, radius, 1, shape).pixels(shape)
    np.testing.assert_array_equal(np.unique(pixels, axis=0), everywhere[near])


def test_a_session_draws_itself_with_its_prompts(blocks):
    session = Session(blocks)
    session.box(LEFT)
    session.click((10, 80), background=True)
    picture = np.array(Image.open(io.BytesIO(session._repr_png_())))
    zoom = picture.shape[1] // 160
    assert tuple(picture[10 * zoom + 2, 80 * zoom + 2]) == (255, 61, 87)
    assert tuple(picture[22 * zoom, 40 * zoom]) == (255, 255, 255)
