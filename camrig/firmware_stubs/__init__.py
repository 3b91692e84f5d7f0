"""What devices say, with no sockets and no clocks: bytes and the time in, bytes out."""
