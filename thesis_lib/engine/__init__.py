"""The training loop. It names no algorithm, and drives components through `protocols`."""
