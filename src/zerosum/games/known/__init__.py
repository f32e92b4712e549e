"""Games whose rules are known: their tables, their builders and their stage games."""
