"""Planning a pathway: what to buy at each step, and the risks between which to go on."""
