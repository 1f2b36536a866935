"""The two papers' experiments: what is run, what is plotted, and what was claimed."""
