"""The renderers of charts: an image, the terminal, and a web page."""
