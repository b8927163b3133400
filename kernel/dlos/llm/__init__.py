"""The configured LLM, which rewrites and generates. It never judges."""
