"""Goal selectors, one method per file."""
