"""One request, from its arrival to its logged answer, and the conversation that it belongs to."""
