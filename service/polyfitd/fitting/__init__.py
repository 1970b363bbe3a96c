"""The library: a Dataset and options in, a Fit out. Nothing here knows bytes, limits or HTTP."""
