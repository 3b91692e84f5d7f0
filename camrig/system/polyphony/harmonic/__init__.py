"""Harmonic: Deep Zoom pyramids of many images, or of one huge one, made by many workers."""
