"""`load`, `learn` and `evaluate`: they pick the parts and join them."""
