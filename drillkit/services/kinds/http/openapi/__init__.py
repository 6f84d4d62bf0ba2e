"""Replies from an OpenAPI document."""
