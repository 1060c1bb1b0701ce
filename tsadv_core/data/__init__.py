"""Reading data sets: the archive, and files."""
