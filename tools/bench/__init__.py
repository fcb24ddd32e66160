"""Benchmarks: Reckon beside its alternatives, in one run."""
