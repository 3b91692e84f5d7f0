"""Speed and memory, beside the peers. `make bench ONLY=NAME` runs one module."""
