"""Judges logged decisions again."""
