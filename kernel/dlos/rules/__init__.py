"""Rule files, and the versions of the rule sets that are in force."""
