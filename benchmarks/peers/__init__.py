"""What one would build instead of geokin. Nothing here imports it."""
