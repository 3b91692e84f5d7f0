"""The scenario in which Swank records into Streams."""
