"""Cross-validation without scikit-learn's fit per fold.

A shortcut gives what `ModelProblem.cross_validate` would, or None to leave a candidate to that.
Its answer depends on the candidate alone, never on those before it.
"""
