"""Reproductions of Willemsen et al. 2003 (DIVA) and Gupta et al. 2004 (IRAS)."""
