"""Samplers of an unnormalised density that changes during training."""
