"""SQL: one CASE for most trees, and a walk through a table of tests for very large ones."""
