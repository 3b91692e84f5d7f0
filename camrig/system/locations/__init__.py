"""The zoned location database: where everybody is, kept near where they are."""
