"""Plots of results, as HoloViews objects.

Where the data need shaping first, the same name with `_table` returns the numbers that are drawn.

Examples
--------
>>> plot = ff.plots.shrunken_means(ff.shrink_means([5, 1, 9, 3, 4], 2))
>>> type(plot).__name__
'Overlay'
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
