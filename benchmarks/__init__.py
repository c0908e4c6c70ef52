"""Benchmarks. Run `python -m benchmarks DATA_FOLDER`."""
