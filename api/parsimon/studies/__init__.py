"""Repeated runs of several recipes, and their statistics."""
