"""Reading and writing tables, whole or in chunks, in the format that a file's suffix names."""
