"""What every component builds on: configuration, state, random streams, replay and the runtime."""
