"""Evolve's own reads and writes of the database."""
