"""Variable selection that ignores prices: stepwise, lasso, garrote and ordered entry."""
