"""Unprompted search for rectilinear objects: propose, refine, rank."""
