"""Exact least squares: the design, its sums, the small system, constraints and refinement."""
