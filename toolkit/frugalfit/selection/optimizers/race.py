from frugalfit.selection.optimizers.base import Optimizer


class Race(Optimizer):
    title = "Race"
