"""Polyphony and Harmonic on the bench."""
