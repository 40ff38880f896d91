"""The racing optimizer, its pool of candidates and its surrogate model."""
