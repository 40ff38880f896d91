"""The model of all the candidates, whose risks the reference criterion takes as true."""
