"""The file formats that `read` recognises.

Each format's module documents the file layout and defines a `Format`, which `io.registry` lists.
The other modules hold the parsing that several formats share.
"""
