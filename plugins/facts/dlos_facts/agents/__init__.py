"""Checks what an agent says and does against its tool calls and their results."""
