"""Who plays what next, and when to stop."""
