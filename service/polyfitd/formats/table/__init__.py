"""Tables, as text or Arrow, to points. polars is slow to import, so this package loads on first use."""
