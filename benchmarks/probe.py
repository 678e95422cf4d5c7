"""The peer for segmenting with no prompt: a linear probe on DINOv2-small's patch features."""

import numpy as np
from PIL import Image

from .peers import as_rgb8

PROBE = "DINOv2-small probe"
PATCH, PATCHES = 14, 32
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as the model expects.


class Probe:
    """Logistic regression from each patch's features to whether it lies on the object."""

    def __init__(self, training):
        import torch
        from sklearn.linear_model import LogisticRegression
        from transformers import AutoModel

        torch.set_num_threads(1)
        self._model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
        features = np.concatenate([self._features(case.image) for case in training])
        shares = [_resized(case.truth.astype(np.float32), (PATCHES,) * 2) for case in training]
        self._classifier = LogisticRegression(C=0.1, max_iter=300).fit(
            features, np.ravel(shares) > 0.5
        )

    def __call__(self, image):
        """Give the object's probability at each pixel."""
        coarse = self._classifier.predict_proba(self._features(image))[:, 1].astype(np.float32)
        return _resized(coarse.reshape(PATCHES, PATCHES), image.shape[1::-1]).clip(0, 1)

    def _features(self, image):
        import torch

        pixels = (_resized(as_rgb8(image), (PATCH * PATCHES,) * 2) / 255 - MEAN) / SPREAD
        with torch.inference_mode():
            batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
            return self._model(pixel_values=batch).last_hidden_state[0, 1:].numpy()


def _resized(array, size):
    return np.array(Image.fromarray(array).resize(size, Image.Resampling.BILINEAR))
