"""Fitting and transforming as passes over blocks of rows."""
