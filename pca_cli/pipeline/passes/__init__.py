"""Going through the rows of a data set, once or many times."""
