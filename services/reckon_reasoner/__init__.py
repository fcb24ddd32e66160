"""The reasoner: runs a strategy and streams its steps."""
