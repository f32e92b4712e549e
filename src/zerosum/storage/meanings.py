"""What each figure means, in the terminal, in notebooks and in reports alike."""

MEANINGS = {
    "episodes": "played",
    "value": "of the game, to max",
    "lower": "what max's policy secures",
    "upper": "what min's policy concedes",
    "nash_conv": "upper - lower; 0 at an equilibrium",
    "max_exploitability": "value - lower",
    "min_exploitability": "upper - value",
    "bounds": "on lower and upper, from the episodes alone",
    "max_exploited": "what max's policy earned against its exploiter",
    "min_exploited": "what min's policy conceded to its exploiter",
    "gap_found": "their difference; the true NashConv may be higher",
    "confidence": "of the intervals",
}
