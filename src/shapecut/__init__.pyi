from . import classic as classic
from . import metrics as metrics
from . import plot as plot
from . import samples as samples
from .grid.graph import GridGraph as GridGraph
from .result import Result as Result
from .result import Segment as Segment
from .segmentation import segment as segment
