"""A PDF has only letters at places. Its lines, tables and paragraphs are worked out from those."""
