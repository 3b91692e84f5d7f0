"""The bundled scenarios, with the workloads and checks particular to the reference system."""
