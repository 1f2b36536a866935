"""Learners, replay and export. Only this package imports torch."""
