"""Seeded generated scenes with their truth, for trying shapecut without any files."""
