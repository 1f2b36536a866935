"""Applications' jobs: their limits and outcomes, and the handlers that run them."""
