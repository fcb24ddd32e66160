"""What runs in a worker's own interpreter. It imports the standard library and nothing else of Reckon."""
