"""The criteria that turn a subset of variables into a tally, and tallies into money."""
