"""From a user's table and prices to a checked, encoded `Study`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["populations"])
