"""The planner: graphs of small calls for inputs that are too large for one (RGoT, arXiv 2605.22195)."""
