"""Formats whose columns have types. Each only supplies Arrow batches to one kind of table."""
