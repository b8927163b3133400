"""Sentences, claims, typed values and passages, with offsets. Computed once per request."""
