"""The pytest plugins that carry out jobs."""
