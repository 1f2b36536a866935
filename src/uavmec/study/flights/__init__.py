"""Scripted flight tests, each with a verdict."""
