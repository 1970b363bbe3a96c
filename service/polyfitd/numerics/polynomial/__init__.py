"""Polynomials once they are fitted: values, roots and bands."""
