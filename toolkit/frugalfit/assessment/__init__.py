"""How far a search can be trusted, and what a decision maker asks next."""
