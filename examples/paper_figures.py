"""Draw the figures of both papers: python examples/paper_figures.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from shapecut import plot
from shapecut.classic import kernel_pca_cut, opposing_metrics
from shapecut.metrics import iou
from shapecut.opposing.metric import rectilinearity
from shapecut.opposing.stencil import crofton_stencil
from shapecut.samples import creatures
from shapecut.samples import rectilinear as scenes

FIGURES = {
    "Fig. 2: in order of rectilinearity": (scenes.four_shapes(), {"n_objects": 4}),
    "Fig. 3: a square and a circle": (scenes.square_and_circle(), {"beta": 0.3, "radius": 2}),
    "Fig. 4: overlapping": (
        scenes.overlapping_rectangles(),
        {"n_objects": 2, "beta": 0.5, "decay": 0.7},
    ),
    "Fig. 5: the Kanizsa square": (scenes.kanizsa(), {"beta": 0.06, "radius": 4}),
    "Fig. 7: a photograph": (scenes.shelf(), {"n_objects": 2, "beta": 0.5}),
}


def draw_segmentation(above, below, title, scene, settings):
    found = opposing_metrics(scene.image, **settings)
    above.imshow(scene.image, cmap="gray")
    for one, colour in zip(found, ["red", "orange", "limegreen", "deepskyblue"], strict=False):
        above.contour(one.mask, [0.5], colors=colour)
        row, col = np.argwhere(one.mask).mean(axis=0)
        above.text(col, row, one.id, color=colour, ha="center", va="center", weight="bold")
    below.imshow(found[0].eigenvector)
    above.set(title=title, xticks=[], yticks=[])
    below.set(title="First eigenvector", xticks=[], yticks=[])


def draw_resolution(axes):
    sides = np.arange(5, 151, 5)
    for radius in (1, 2, 3, 4):
        stencil = crofton_stencil(2, radius)
        ratios = [1 / rectilinearity(np.ones((side, side), bool), stencil) for side in sides]
        axes.plot(sides, ratios, label=f"square, radius {radius}")
    discs = [np.hypot(*np.indices((side, side)) - (side - 1) / 2) < side / 2 for side in sides]
    axes.plot(sides, [1 / rectilinearity(disc, stencil) for disc in discs], label="circle")
    axes.axhline(4 / np.pi, color="grey", linestyle=":", label="4 / π")
    axes.set(title="Fig. 6: resolution", xlabel="Width in pixels", ylabel="l1 / l2 perimeter")
    axes.legend()


def draw_rotation(axes):
    angles = range(0, 46)
    for label, reruns in (("one run", [0]), ("re-runs every 15°", range(0, 90, 15))):
        overlaps = [
            iou(opposing_metrics(scene.image, radius=2, angles=reruns)[0].mask, scene.masks[0])
            for scene in map(scenes.turned_square, angles)
        ]
        axes.plot(angles, overlaps, label=label)
    axes.axvline(17, color="grey", linestyle=":", label="the paper's 17°")
    axes.set(title="Section 3.2: a square against a circle", xlabel="Degrees turned")
    axes.set(ylabel="IoU of the first result with the square")
    axes.legend()


def draw_opposing_metrics(folder):
    figure = Figure(figsize=(14, 10), layout="constrained")
    pictures, plots = figure.subfigures(2, height_ratios=(3, 2))
    columns = pictures.subplots(2, len(FIGURES)).T
    for (above, below), (title, (scene, settings)) in zip(columns, FIGURES.items(), strict=True):
        draw_segmentation(above, below, title, scene, settings)
    left, right = plots.subplots(1, 2)
    draw_resolution(left)
    draw_rotation(right)
    figure.savefig(folder / "opposing_metrics.png")


def draw_outline(panel, scene, mask, title):
    panel.imshow(scene.image, cmap="gray", vmin=0, vmax=255)
    if mask.any():
        panel.contour(mask, [0.5], colors="orangered", linewidths=1.2)
    panel.set_title(f"{title}: IoU {iou(mask, scene.truth):.2f}", fontsize=9)


def draw_shape_prior(folder):
    for name, (scene, masks) in creatures.experiments().items():
        with_shape = kernel_pca_cut(scene.image, scene.start, masks)
        outlines = {
            "initial": scene.start,
            "single pass": kernel_pca_cut(scene.image, scene.start, None, mu=0, rounds=1).mask,
            "iterated": kernel_pca_cut(scene.image, scene.start, None, mu=0).mask,
            "with shape": with_shape.mask,
        }
        figure, panels = plot.new_figure(1, len(outlines))
        for panel, (title, mask) in zip(panels.flat, outlines.items(), strict=True):
            draw_outline(panel, scene, mask, title)
        figure.savefig(folder / f"shape_prior_{name}.png", dpi=120)
        if name == "leak":
            with_shape.plot(rounds=True).savefig(folder / "shape_prior_rounds.png", dpi=120)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
    folder.mkdir(parents=True, exist_ok=True)
    draw_opposing_metrics(folder)
    draw_shape_prior(folder)
    print(f"Wrote the figures to {folder}")
