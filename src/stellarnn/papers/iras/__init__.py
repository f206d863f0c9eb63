"""Gupta et al. 2004, ApJS 152, 201: its protocol, tables and figures."""
