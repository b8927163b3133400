"""Runs the checkers under a deadline, and screens and masks text."""
