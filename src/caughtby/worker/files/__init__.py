"""What a job sees of the file system, and what it may change."""
