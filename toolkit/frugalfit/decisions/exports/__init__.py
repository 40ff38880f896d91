"""A policy for use without Python: a card of points, a workbook and a query."""
