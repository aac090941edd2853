"""Pure functions from what the engine found to one result: claims, score and gate."""
