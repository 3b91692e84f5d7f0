"""The zoned location database. Programs use `camrig.system.locations.client`."""
