"""What a recorder stored, held against what the cameras captured."""
