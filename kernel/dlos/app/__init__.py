"""Wires the features to the kernel: the servers, and the command line."""
