"""The conformance kit: what every checker must do, tried on the real one."""
