"""What the pages share, with no widget in it. `State` is made of the other modules' parts."""

from frugalfit.dashboard.state.state import State

__all__ = ["State"]
