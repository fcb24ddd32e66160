"""Strategies that sample prose, and choose among samples."""
