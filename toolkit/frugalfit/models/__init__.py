"""Single models fitted to all rows, and the `Rule` that carries one into use."""
