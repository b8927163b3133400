"""The use cases, and the kernel that holds their parts together."""
