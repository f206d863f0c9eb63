"""Reproduce the tables, figures and claims of Willemsen et al. 2003, A&A 401, 1203."""
