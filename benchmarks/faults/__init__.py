"""Faults and overload, done to real servers on loopback."""
