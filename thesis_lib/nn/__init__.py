"""Networks and their optimiser, with a leading run axis."""
