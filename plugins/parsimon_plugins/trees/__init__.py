"""Genetic programming on trees.

The modules under `kernels` compile when imported, so components import them in `start`: listing
plugins, loading a formula and searching vectors never pay for numba.
"""
