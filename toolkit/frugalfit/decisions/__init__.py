"""Payoff arithmetic, and the policies that give each case an action and a bill."""
