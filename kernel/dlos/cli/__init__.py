"""What the features' commands are written with."""
