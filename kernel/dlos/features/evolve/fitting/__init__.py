"""The maths of Evolve: from labelled decisions to better rules, and the proof that they are better."""
