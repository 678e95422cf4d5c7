"""Draw the experiments of Malcolm, Rathi and Tannenbaum (2007) on generated scenes.

Usage: python examples/shape_prior.py [FOLDER]
"""

import sys
from pathlib import Path

from shapecut import metrics, plot
from shapecut.classic import kernel_pca_cut
from shapecut.samples import creatures


def draw(panel, scene, mask, title):
    panel.imshow(scene.image, cmap="gray", vmin=0, vmax=255)
    if mask.any():
        panel.contour(mask, [0.5], colors="orangered", linewidths=1.2)
    panel.set_title(f"{title}: IoU {metrics.iou(mask, scene.truth):.2f}", fontsize=9)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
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
            draw(panel, scene, mask, title)
        figure.savefig(folder / f"{name}.png", dpi=120)
        if name == "leak":
            with_shape.plot(rounds=True).savefig(folder / "rounds.png", dpi=120)
    print(f"Wrote the figures to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "figures"))
