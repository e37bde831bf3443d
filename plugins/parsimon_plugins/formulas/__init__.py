"""Formulas as plain data: computing, printing, parsing, simplifying, rounding and exporting."""
