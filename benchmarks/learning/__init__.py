"""How much Evolve gains on a kind of text that nothing was fitted on."""
