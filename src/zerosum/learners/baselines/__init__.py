"""Published algorithms to compare ours with."""
