"""How each API spells a request, an answer and a stream. Nothing here judges."""
