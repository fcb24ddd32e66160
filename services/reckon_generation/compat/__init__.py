"""What differs between OpenAI-compatible servers."""
