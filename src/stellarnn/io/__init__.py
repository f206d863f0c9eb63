"""Reading and writing files of spectra: the format registry, discovery, chunks and arm merging."""
