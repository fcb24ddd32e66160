"""The navigator: holds policies, and says which block comes next."""
