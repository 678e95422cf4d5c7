from .kernel_pca import kernel_pca_cut as kernel_pca_cut
from .opposing import opposing_metrics as opposing_metrics
