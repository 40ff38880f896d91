"""How the best model depends on prices, payoffs and spending."""
