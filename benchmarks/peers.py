"""The tools that several suites measure against, each called as its own docs show."""

import functools

import numpy as np

GRABCUT = "GrabCut"
SAM = "SAM 2.1 tiny"
SAM_CASES = 25  # A set; it takes seconds an image.
SAM_SIDE = 1024
MEAN, SPREAD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])  # ImageNet's.


def as_rgb8(image):
    if image.dtype != np.uint8:
        image = (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    return np.ascontiguousarray(np.dstack([image] * 3) if image.ndim == 2 else image[..., :3])


class GrabCut:
    """OpenCV's GrabCut, keeping its colour models between calls."""

    def __init__(self, image):
        import cv2

        cv2.setNumThreads(1)
        cv2.setRNGSeed(0)
        self.cv2, self.image = cv2, as_rgb8(image)
        self.state = np.zeros(image.shape[:2], np.uint8)
        self.models = np.zeros((1, 65)), np.zeros((1, 65))

    def start(self, likely, possible, iterations=5):
        """Begin from a likely object; what is not `possible` is certain background."""
        self.state[:] = np.where(likely, self.cv2.GC_PR_FGD, self.cv2.GC_PR_BGD * possible)
        if likely.all():  # It needs some background to learn from.
            self.state[[0, -1]] = self.state[:, [0, -1]] = self.cv2.GC_BGD
        return self._run(iterations, self.cv2.GC_INIT_WITH_MASK)

    def mark(self, seeds):
        self.state[seeds > 0], self.state[seeds < 0] = self.cv2.GC_FGD, self.cv2.GC_BGD

    def correct(self, seeds):
        """Mark seeds and run one more iteration."""
        self.mark(seeds)
        return self._run(1, self.cv2.GC_EVAL)

    def _run(self, iterations, mode):
        self.cv2.grabCut(self.image, self.state, None, *self.models, iterations, mode)
        return self.state % 2 == 1


def box_mask(shape, box):
    mask = np.zeros(shape[:2], bool)
    mask[box[0] : box[2], box[1] : box[3]] = True
    return mask


def grabcut(image, box):
    """Five iterations from a (row0, col0, row1, col1) box."""
    inside = box_mask(image.shape, box)
    return GrabCut(image).start(inside, inside)


@functools.cache
def _sam():
    import torch
    from transformers import Sam2Model

    torch.set_num_threads(1)
    return Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny").eval()


def sam(image, box):
    """One mask from a (row0, col0, row1, col1) box, image encoding included.

    The resizing and scaling are those of `Sam2Processor`, which would need torchvision too.
    """
    import torch
    from torch.nn.functional import interpolate

    shape = image.shape[:2]
    pixels = torch.from_numpy((as_rgb8(image) / np.float32(255) - MEAN) / SPREAD)
    corners = (np.reshape(box, (2, 2)) * SAM_SIDE / shape)[:, ::-1].ravel()
    with torch.inference_mode():
        resized = interpolate(
            pixels.permute(2, 0, 1)[None], (SAM_SIDE, SAM_SIDE), mode="bilinear", antialias=True
        )
        boxes = torch.tensor([[corners.tolist()]])
        odds = _sam()(pixel_values=resized, input_boxes=boxes, multimask_output=False).pred_masks
        return interpolate(odds[0], shape, mode="bilinear")[0, 0].numpy() > 0
