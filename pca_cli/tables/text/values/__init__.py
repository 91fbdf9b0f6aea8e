"""What cells hold: numbers in their many spellings, vectors, and totals."""
