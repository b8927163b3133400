"""Finds, starts, watches and restarts plugin processes."""
