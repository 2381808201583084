"""From settings to stored runs."""
