"""Fetches models ahead of their use, and carries them over an air gap."""
