"""From a table as it was given to a study's cleaned rows."""
