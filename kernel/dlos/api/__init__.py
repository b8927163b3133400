"""gRPC and HTTP, over the same handlers."""
