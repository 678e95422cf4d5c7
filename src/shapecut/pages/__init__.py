"""Pages, cards and prints: found, fitted with four corners and flattened."""
