"""Formulas as weighted sums of small trees: the components of the default formula search.

A genome is an ordinary tree, `c + w1*term1 + w2*term2 + ...`, so every tree operator works on it.
"""
