"""Scores of result files against files of true masks."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import shapecut

from ..io.listing import ByName
from ..io.training import MaskSet
from .workers import Progress


def score_files(
    results: Iterable[str | os.PathLike[str]], truth: MaskSet, *, progress: Progress | None = None
) -> list[dict[str, Any]]:
    """Give `metrics.score` for each result, against the true mask of the same name.

    Parameters
    ----------
    results : iterable of path-like
        Label images or folders of them; or COCO, labelme or vector files.
    truth : MaskSet
    progress : callable, optional
        Called with the number of results scored and their total.

    Returns
    -------
    list of dict
        The scores, with the result's name under "image". Distances are in the truth's units.
        Each label is scored too, unless all the results are binary.
    """
    found = MaskSet(results, instances=False, keep_empty=True, names=truth.names)
    by_name = ByName({name: index for index, name in enumerate(truth.names)})
    scores, has_labels = [], False
    for index, name in enumerate(found.names):
        match = 0 if len(found.names) == len(truth.names) == 1 else by_name.get(name)
        if match is None:
            raise ValueError(f"no true mask is named like {name}")
        true = truth.case(match)[0]
        labels = found.case(index, like=true)[0].pixels
        has_labels |= bool(labels.max() > 1)
        row = shapecut.metrics.score(labels, true.pixels, true.spacing)
        scores.append({"image": Path(name).name} | row)
        if progress is not None:
            progress(len(scores), len(found.names))
    if has_labels:
        return scores
    return [{k: v for k, v in row.items() if not k.startswith("dice_")} for row in scores]
