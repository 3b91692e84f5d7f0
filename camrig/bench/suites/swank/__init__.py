"""Swank on the bench."""
