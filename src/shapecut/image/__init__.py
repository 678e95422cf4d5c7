"""Images as the algorithms see them: checked, scaled and resampled onto working grids."""
