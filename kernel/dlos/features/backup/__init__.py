"""Copies of a SQLite data folder, and the ways back from one."""
