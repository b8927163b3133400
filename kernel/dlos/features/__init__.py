"""What DLOS offers. Each feature has one folder, with its use cases, calls, commands and queries."""
