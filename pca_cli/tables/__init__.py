"""From bytes to blocks of rows, and back."""
