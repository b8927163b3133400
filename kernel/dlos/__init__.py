"""DLOS: a governance kernel for what language models say."""
