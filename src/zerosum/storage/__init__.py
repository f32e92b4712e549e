"""Versioned folders, written atomically."""
