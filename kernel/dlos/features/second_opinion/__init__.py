"""Has the configured LLM decide the claims that a checker is unsure of."""
