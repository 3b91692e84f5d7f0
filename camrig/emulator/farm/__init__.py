"""The camera farm: the sockets and the clock behind every emulated camera."""
