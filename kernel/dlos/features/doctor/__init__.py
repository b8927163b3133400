"""Finds what would keep a server from starting or working. It writes, migrates and downloads nothing."""
