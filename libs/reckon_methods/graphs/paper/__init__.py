"""The paper's mode. Its score operations recompute the true answer, so it is for reproduction only."""
