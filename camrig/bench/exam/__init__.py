"""A recorder against every model, quirk and fault at once, each on a camera of its own."""
