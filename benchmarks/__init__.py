"""Measures of speed, memory and accuracy. Speeds are reported as ratios from one run."""
