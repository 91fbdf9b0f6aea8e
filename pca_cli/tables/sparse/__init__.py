"""Matrices whose cells are mostly zeros, and the formats of single-cell counts."""
