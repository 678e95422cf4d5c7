"""`follow` on files: a folder of video frames, or the slices of a stack."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import shapecut

from ..image import windows
from ..io.formats import OVERLAY_SUFFIX
from ..io.image import Image, Layout
from ..io.listing import list_images
from ..io.output import check_output, write_bytes
from ..io.training import Lazy
from ..io.writing import MERGERS, SUFFIX_OF_FORMAT, format_of, names_a_file, shared_format
from ..result import Result, Segment
from .jobs import Segmentation, drawn
from .products import Order, output_stems, relative_names, single_order, write_product
from .workers import Progress

PathLike = str | os.PathLike[str]


def follow_frames(
    job: Segmentation,
    inputs: Iterable[PathLike],
    output: PathLike,
    *,
    start: int = 0,
    format: str | None = None,
    overlay: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[float]:
    """Carry a job's 2-D prompts from frame `start` to the frames after and before it.

    A stack, whose frames are its slices along K, gives one volume. Frames in separate files give
    what `batch` would: a folder, or one file for all.

    Returns
    -------
    list of float
        Each frame's confidence.
    """
    paths, output = list_images(inputs), Path(output)
    overlay = None if overlay is None else Path(overlay)
    if len(paths) == 1:
        order = single_order(job, paths[0], output, format, overlay, overwrite)
        return _follow_stack(job, order, start, overwrite, progress)
    shared = shared_format(output, format) if names_a_file(output) else None
    kind = shared or format_of(format or job.format_for(paths[0]))
    orders = [
        Order(
            job,
            path,
            path.name,
            output if shared else output / (stem + SUFFIX_OF_FORMAT[kind]),
            kind,
            overlay and overlay / (stem + OVERLAY_SUFFIX),
        )
        for path, stem in zip(paths, output_stems(relative_names(paths)), strict=True)
    ]
    inputs = [*paths, *job.files]
    for target in {
        target for order in orders for target in (order.output, order.overlay) if target
    }:
        check_output(target, overwrite=overwrite, inputs=inputs)
    confidences, parts = [0.0] * len(paths), [b""] * len(paths)
    frames = Lazy(lambda index: job.read(paths[index]), len(paths))
    for index, result in _both_ways(job, frames, start, progress):
        files = orders[index].pack(drawn(result)).files
        confidences[index], parts[index] = result.confidence, files.pop(output, b"")
        for path, data in files.items():
            write_bytes(path, data, overwrite=overwrite)
    if shared:
        write_bytes(output, MERGERS[shared](parts), overwrite=overwrite)
    return confidences


def _follow_stack(
    job: Segmentation, order: Order, start: int, overwrite: bool, progress: Progress | None
) -> list[float]:
    volume = job.read(order.image)
    layout = volume.layout
    if len(layout.shape) != 3:
        raise ValueError(f"following needs several frames, but {order.name} is one image")
    slices = layout.to_file(volume.pixels).swapaxes(0, 2)
    spacing = volume.spacing and tuple(volume.spacing[layout.axes.index(axis)] for axis in (1, 0))
    plane = Layout.row_major(slices.shape[1:3])
    frames = [Image(pixels, volume.path, plane, spacing, volume.unit) for pixels in slices]
    labels, confidences = np.zeros(slices.shape[:3], np.int32), [0.0] * len(frames)
    sightings: dict[int, list[Segment]] = {}
    for index, result in _both_ways(job, frames, start, progress):
        labels[index], confidences[index] = result.labels, result.confidence
        for each in result.objects:
            sightings.setdefault(each.id, []).append(each)
    labels = layout.from_file(labels.T)
    objects = [_stacked(labels == k, seen) for k, seen in sorted(sightings.items())]
    write_product(order.pack(drawn(Result.of(objects, volume))), order, overwrite)
    return confidences


def _stacked(mask: Any, sightings: list[Segment]) -> Segment:
    window = windows.bounds(mask) or windows.whole(mask.shape)
    return Segment(
        id=sightings[0].id,
        label=sightings[0].label,
        confidence=float(np.mean([each.confidence for each in sightings])),
        window=window,
        patch=mask[window].copy(),
        image_shape=mask.shape,
    )


def _both_ways(
    job: Segmentation, frames: Sequence[Any], start: int, progress: Progress | None
) -> Iterator[tuple[int, Result]]:
    if not 0 <= start < len(frames):
        raise ValueError(f"start must be a frame from 0 to {len(frames) - 1}, got {start}")
    arguments = job.arguments(frames[start])
    if arguments is None:
        raise ValueError(f"the prompts mark nothing on {frames[start].path.name}")

    def along(indices: range) -> Iterator[tuple[int, Result]]:
        results = shapecut.follow((frames[index] for index in indices), **arguments)
        yield from zip(indices, results, strict=True)

    earlier = itertools.islice(along(range(start, -1, -1)), 1, None) if start else ()
    for done, step in enumerate(itertools.chain(along(range(start, len(frames))), earlier), 1):
        yield step
        if progress is not None:
            progress(done, len(frames))
