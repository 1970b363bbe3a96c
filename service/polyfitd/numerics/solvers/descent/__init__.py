"""Gradient descent. A solve judges whether it has converged, but never supplies a step."""
