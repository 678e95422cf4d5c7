"""Objects with right angles: their frame, their cut and their polygons."""
