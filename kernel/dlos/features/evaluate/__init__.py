"""Measures accuracy and latency on labelled cases."""
