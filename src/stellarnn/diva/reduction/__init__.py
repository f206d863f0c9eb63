"""Reduce detector frames to observations."""
