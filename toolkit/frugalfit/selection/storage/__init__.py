"""A search on disk: the archive format, its records, and checkpoints."""
