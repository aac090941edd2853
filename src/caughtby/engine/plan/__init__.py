"""What to run for a mutant, worked out from the source and the survey."""
