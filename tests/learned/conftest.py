import numpy as np
import pytest

from shapecut import ShapePrior
from shapecut.samples import creatures


@pytest.fixture(scope="session")
def box_of():
    """Gives a mask's box, grown by a share of its size on each side."""

    def box(mask, margin=0.07):
        where = np.argwhere(mask)
        low, high = where.min(0), where.max(0) + 1
        pad = np.rint(margin * (high - low)).astype(int)
        return (*np.maximum(low - pad, 0), *np.minimum(high + pad, mask.shape))

    return box


@pytest.fixture(scope="session")
def new_fish():
    return list(zip(*creatures.training_set("fish", 4, seed=99), strict=True))


@pytest.fixture(scope="session")
def shape_prior():
    return ShapePrior.fit(creatures.training_set("fish", 12)[1])


@pytest.fixture(scope="session")
def full_prior():
    images, masks = creatures.training_set("fish", 12)
    return ShapePrior.fit(masks, images)


@pytest.fixture(params=["shape_prior", "full_prior"])
def prior(request):
    return request.getfixturevalue(request.param)
