"""The generation service: one interface over three engines."""
