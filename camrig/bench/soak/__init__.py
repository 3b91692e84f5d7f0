"""Long runs under faults drawn from a seed, and the shrinking of those that fail."""
