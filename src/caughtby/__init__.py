"""Prove that tests catch the mistakes they claim to catch."""
