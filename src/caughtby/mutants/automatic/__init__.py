"""Automatic mutants: mutmut's, and more of our own."""
