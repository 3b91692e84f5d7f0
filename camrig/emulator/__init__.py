"""The live world: a topology, the init that brings it to life, and the record of a run."""
