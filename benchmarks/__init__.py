"""Every accuracy, speed and memory figure beside its peer: `python -m benchmarks --help`."""
