"""Reward functions of a transition and a goal."""
