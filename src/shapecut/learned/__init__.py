"""Shape priors learned from example masks."""
