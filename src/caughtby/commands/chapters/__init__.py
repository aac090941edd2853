"""Several chapters in one repository, each with its own source, tests and mutants."""
