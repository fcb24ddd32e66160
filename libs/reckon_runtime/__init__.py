"""What every Reckon server shares."""
