"""What the top of a file shows: its dialect, its header, and where its rows begin."""
