"""Where the truth is: collections of documents, their graphs, and outside sources."""
