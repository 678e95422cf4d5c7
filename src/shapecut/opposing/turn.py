"""A turned copy of a whole image grid, on which the l1 metric prefers another angle."""

import numpy as np

from ..image import windows
from ..image.frame import Frame
from ..image.picture import Patch, Picture
from ..rectilinear.frames import corners_of, covering


class Turn:
    """The smallest grid at `angle` degrees anticlockwise that covers an image.

    Pixels are copied, not interpolated: blurred steps would make every turned run look worse
    than the upright one.
    """

    def __init__(self, shape: tuple[int, ...], angle: float) -> None:
        self.angle = angle
        self._whole = windows.whole(shape)
        self._upright = Frame.over(self._whole)
        self._frame = self._upright
        if angle:
            self._frame = covering(corners_of(self._whole), np.eye(2), -np.radians(angle), 1, 0)
        self.shape = self._frame.shape

    def sample(self, picture: Picture) -> Patch:
        values, valid = picture.sample(self._upright)
        return Patch(self.take(values), self.take(valid) & self._frame.covers(self._whole))

    def take(self, array: np.ndarray) -> np.ndarray:
        """From the image's grid, after any leading axis, to this one."""
        return self._copy(array, self._upright, self._frame)

    def lift(self, array: np.ndarray) -> np.ndarray:
        """From this grid to the image's."""
        return self._copy(array, self._frame, self._upright)

    def _copy(self, array: np.ndarray, source: Frame, target: Frame) -> np.ndarray:
        if not self.angle:
            return array
        cells = source.to_grid(target.to_image(np.moveaxis(np.indices(target.shape), 0, -1)))
        rows, cols = np.rint(cells).astype(int).clip(0, np.subtract(source.shape, 1)).T
        return np.ascontiguousarray(array[..., rows.T, cols.T])
