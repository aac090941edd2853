"""The user's project: its settings, files, git history and our cache in it."""
