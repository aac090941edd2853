"""Named mutants: patch files, read into `Mutant`s and written from edits."""


class BrokenPatch(Exception):
    """Why a patch cannot run, and what to do about it."""
