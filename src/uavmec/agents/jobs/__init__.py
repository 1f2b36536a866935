"""Applications' jobs on their way through the swarm. docs/jobs.md describes it."""
