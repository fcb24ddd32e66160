"""Runs strategies or a PRM over a data set, and says how they did."""
