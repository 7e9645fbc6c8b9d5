"""The libraries that can run a network."""
