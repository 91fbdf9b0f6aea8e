"""What a run has to work with: threads, memory, a store for blocks, and any cluster."""
