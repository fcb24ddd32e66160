"""THOR: reasoning with sandboxed code and self-correction."""
