"""The trainer: makes policies."""
