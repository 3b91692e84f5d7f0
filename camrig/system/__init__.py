"""The reference system: a surveillance service that the bench tests like any other."""
