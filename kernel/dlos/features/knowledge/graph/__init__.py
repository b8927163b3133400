"""Settles claims by the triples of a collection."""
