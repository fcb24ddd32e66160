"""The PRM service: one score for each step of a solution."""
