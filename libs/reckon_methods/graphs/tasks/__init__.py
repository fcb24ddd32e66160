"""What the planner can work on. Nothing here knows a true answer."""
