"""A policy chooses each next block: RLoT as published (`navigate`), and `auto`."""
