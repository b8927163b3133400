"""Turns files into chunks and triples."""
