"""Where passes run, and where rows wait between them."""
