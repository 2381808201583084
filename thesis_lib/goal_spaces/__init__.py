"""What a goal is, and when it counts as reached during training."""
