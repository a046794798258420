"""Exchange formats of other systems."""
