"""The whole reference system on the bench."""
