"""Real things on a rig's network: their cables, their power, and the services they expect."""
