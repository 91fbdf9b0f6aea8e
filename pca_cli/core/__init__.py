"""The mathematics, on NumPy arrays. Imports nothing from the other packages."""
