"""A REST service that fits polynomials."""

__version__ = "0.1.0"
