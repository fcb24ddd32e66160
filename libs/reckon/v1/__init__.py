"""Generated from protos/reckon/v1 by `make protos`."""
