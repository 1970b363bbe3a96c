"""A REST service that fits polynomials."""

__version__ = "0.2.0"
