"""What the data allow: a confidence set for each kind of function or model class."""
