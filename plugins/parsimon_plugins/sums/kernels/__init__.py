"""Compiled on import, like the kernels for trees. They allocate nothing: see `layout`."""
