"""A test bench for video software."""
