"""Trains the reader: `python -m training.reader`."""
