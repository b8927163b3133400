"""Judges outputs, and changes nothing in them."""
