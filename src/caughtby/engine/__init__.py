"""Runs mutants. A verdict is what editing the file and running a fresh pytest would give."""
