"""The `reckon` command."""
