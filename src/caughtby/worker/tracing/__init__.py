"""Following what the tests run, import and touch."""
