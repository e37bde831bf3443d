"""Bloat controls. Each serves trees, feature masks and any representation that varies in size."""
