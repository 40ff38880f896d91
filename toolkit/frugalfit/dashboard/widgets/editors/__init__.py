"""Inputs that are drawn by scripts of their own: a case, the prices, and a pathway's steps."""
