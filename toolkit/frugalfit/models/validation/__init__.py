"""Validation and calibration of a fitted model, by resampling or on a test table."""
