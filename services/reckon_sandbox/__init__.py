"""The sandbox service: runs one untrusted snippet and returns what it printed."""
