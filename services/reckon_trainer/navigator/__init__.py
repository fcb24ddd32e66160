"""Trains the policies of `navigate` and `auto`."""
