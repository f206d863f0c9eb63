"""The style of the plots, and self-contained HTML pages."""
