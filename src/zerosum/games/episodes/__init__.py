"""The one episode loop, and what it records."""
