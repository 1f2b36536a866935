"""Experiments, their statistics, and reports on runs."""
