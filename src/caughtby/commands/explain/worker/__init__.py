"""The part of `explain` that runs inside pytest, in a private copy of the project."""
