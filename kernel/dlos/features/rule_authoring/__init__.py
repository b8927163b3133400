"""For the authors of rule sets."""
