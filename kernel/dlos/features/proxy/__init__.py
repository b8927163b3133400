"""Guards the calls that an app makes to its LLM: one engine, and an adapter for each protocol."""
