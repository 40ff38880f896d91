"""The experiment of Fouskakis & Draper (2008): which optimizer finds the best models?"""
