"""Policy versions in a swarm: who may change them, how a new one is tried, and the way back."""
