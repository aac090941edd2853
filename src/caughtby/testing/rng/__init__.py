"""Stand-ins for random number generators, and exact distributions."""
