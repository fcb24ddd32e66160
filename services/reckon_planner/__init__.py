"""Builds and runs a graph of operations for a task."""
