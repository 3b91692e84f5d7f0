"""The scenario, workload and checks for the zoned location database."""
