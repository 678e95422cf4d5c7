"""Opposing Metrics: two graphs that measure a perimeter, and the regions they disagree least on."""
