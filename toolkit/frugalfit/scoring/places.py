"""Finding a subset's tally among many blocks."""

from frugalfit.scoring.tallies import TallyBlock

_ROW_BITS = 32


class Places:
    """Each subset's block and row. They are kept as one int, since the garbage collector would
    halt every thread to walk through so many pairs."""

    def __init__(self) -> None:
        self.blocks: list[TallyBlock] = []
        self._codes: dict[int, int] = {}

    def add(self, block: TallyBlock) -> None:
        first = len(self.blocks) << _ROW_BITS
        self.blocks.append(block)
        self._codes.update(
            zip(block.subsets, range(first, first + len(block.subsets)), strict=True)
        )

    def __contains__(self, subset: int) -> bool:
        return subset in self._codes

    def __getitem__(self, subset: int) -> tuple[TallyBlock, int]:
        block, row = divmod(self._codes[subset], 1 << _ROW_BITS)
        return self.blocks[block], row
