"""For the authors and operators of plugins."""
