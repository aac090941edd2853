"""Why a mutant is caught, or an input and a test that would catch it."""
