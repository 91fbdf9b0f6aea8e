"""Several tables as one data set."""
