"""Four ways to draw at random, each with mistakes that look random too."""
