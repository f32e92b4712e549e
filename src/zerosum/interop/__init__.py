"""Games from elsewhere: OpenSpiel, PettingZoo and files."""
