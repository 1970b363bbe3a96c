"""Requests and replies: the one source of validation and of the OpenAPI document."""
