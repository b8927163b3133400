"""What a feature is written against: how it registers itself, and the gate that its calls pass."""
