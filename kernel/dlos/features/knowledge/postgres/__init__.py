"""Collections in PostgreSQL with pgvector, where replicas share them."""
