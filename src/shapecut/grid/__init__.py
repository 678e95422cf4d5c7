"""Graphs on pixel grids: neighbourhoods, edge weights and the min-cut."""
