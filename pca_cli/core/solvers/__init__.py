"""From a problem to its principal components."""
