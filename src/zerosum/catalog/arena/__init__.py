"""Simulators too large for a table to learn, which can still measure a policy's NashConv."""
