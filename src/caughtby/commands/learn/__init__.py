"""A learner's loop over a chapter: stubs to start from, a verdict, the name of the pitfall, and a grade."""
