"""Models that several selectors share."""
