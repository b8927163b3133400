"""Who calls, and what they may send."""
