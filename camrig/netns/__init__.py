"""The kernel: namespaces, links, routes, shaping. Knows no cameras."""
