"""The default mode, which never sees a true answer."""
