"""A module for each format beyond plain text, over the library that reads it."""
