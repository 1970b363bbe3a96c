"""Arrays in, dataclasses out. Coefficients always run from the constant term up."""
