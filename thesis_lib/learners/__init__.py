"""Goal-conditioned off-policy learners."""
