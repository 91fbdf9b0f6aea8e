"""What a user acts on: the cost of a reduction, odd rows, drift, and lost neighbours."""
