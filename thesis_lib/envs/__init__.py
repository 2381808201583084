"""Environments: batches of fixed-length episodes, and test goals for evaluation."""
