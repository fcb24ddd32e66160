"""Runs a PRM in this process. Only this package needs torch."""
