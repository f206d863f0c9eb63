"""The settings of a slitless spectrograph, and its optical response."""
