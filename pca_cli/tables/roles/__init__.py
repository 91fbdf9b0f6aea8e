"""The roles of a table's columns: choosing them, and finding them again in another table."""
