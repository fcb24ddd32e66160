"""Runs a Hugging Face causal model in this process, with continuous batching."""
