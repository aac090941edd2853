"""Renders a result. Titles, source and test ids are users' text, and stay text in every format."""
