"""JSON bodies in, and JSON replies out."""
