"""How good a policy is: matches, attacks and checks of a simulator."""
