"""The penalised full model of Harrell (2001), its tuning and its approximations."""
