"""Persistent Temporal Streams."""
