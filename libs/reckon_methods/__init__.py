"""Reckon's algorithms, as async functions over small protocols."""
