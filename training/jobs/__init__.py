"""Trains the small adapters with which the reader does its other jobs."""
