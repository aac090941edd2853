"""Gathering the evidence for each verdict."""
