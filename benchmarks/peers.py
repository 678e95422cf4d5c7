"""The tools that several suites measure against, each called as its own docs show."""

import functools

import numpy as np

GRABCUT = "GrabCut"
SAM = "SAM 2.1 tiny"
SAM_CASES = 25  # A set; it takes seconds an image.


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
    from transformers import Sam2Model, Sam2Processor

    torch.set_num_threads(1)
    name = "facebook/sam2.1-hiera-tiny"
    return Sam2Processor.from_pretrained(name), Sam2Model.from_pretrained(name).eval()


def sam(image, box):
    """One mask from a (row0, col0, row1, col1) box, image encoding included."""
    import torch

    processor, model = _sam()
    corners = [float(box[at]) for at in (1, 0, 3, 2)]
    inputs = processor(images=as_rgb8(image), input_boxes=[[corners]], return_tensors="pt")
    with torch.inference_mode():
        masks = model(**inputs, multimask_output=False).pred_masks
    return processor.post_process_masks(masks, inputs["original_sizes"])[0][0, 0].numpy()
