"""Forecast the errors with which an instrument would measure stellar parameters."""
