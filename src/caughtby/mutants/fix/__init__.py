"""A fix, undone: from two versions of the source to mutants that each take one hunk of it back."""

ID_PREFIX = "fix:"  # users store these ids beside those of automatic mutants
WHOLE_PREFIX = f"{ID_PREFIX}whole:"
