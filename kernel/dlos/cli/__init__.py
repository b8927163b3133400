"""The `dlos` command."""
