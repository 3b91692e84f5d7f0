"""Framing, serving and credentials, shared by the four services.

Import the module that you need. `options` is light enough for a module that defines commands.

| Module    | Has                                                          |
|-----------|--------------------------------------------------------------|
| `address` | `Address`, `parse_address`                                   |
| `options` | `listen_option`, `data_option`                               |
| `serving` | `bind`, `run`, `raise_descriptor_limit`, `start_logging`     |
| `tokens`  | `new_token`, `stored_token`, `matches`, `digest`             |
| `frames`  | `frame`, `Deframer`, `read_frame`                            |
| `backoff` | `Backoff`                                                    |
| `files`   | `write_atomically`, `replacing`, `sync_directory`, `lock`    |
| `aws`     | `client`                                                     |
"""
