"""Searches on vectors of real genes: hyperparameters, feature masks and plain optimisation."""
