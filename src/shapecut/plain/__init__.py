"""Segmentation with no knowledge of shape: colour, edges and the prompt alone."""
