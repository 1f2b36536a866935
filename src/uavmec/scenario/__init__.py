"""Typed scenarios, and the readers of position, track and arrival files."""
