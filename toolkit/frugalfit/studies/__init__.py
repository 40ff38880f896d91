"""From a user's table and prices to a checked, encoded `Study`."""
