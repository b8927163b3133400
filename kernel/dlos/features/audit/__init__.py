"""The log, for an auditor: search, the trail, erasure and retention."""
