"""The controller's side of the worker processes."""
