"""Mends an output with no LLM: it redacts, corrects and drops, and leaves sound sentences and Markdown."""
