"""Every use of a private API of pytest, Hypothesis or CPython."""
