"""Measures how often a model gets each operation right, by size."""
