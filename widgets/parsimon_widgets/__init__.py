"""The layer for Jupyter widgets, above the API. It has no public names yet."""
