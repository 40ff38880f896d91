"""A search as plain data and arrays, with no row of the table and no code."""

from array import array
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import param

from frugalfit.errors import InputError
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.subsets import unpack
from frugalfit.scoring.tallies import Tallies, TallyBlock
from frugalfit.selection.optimizers.base import Context, Optimizer, Problem, Proposals
from frugalfit.selection.plans import Bookmark
from frugalfit.selection.recipe import OPTIMIZERS, Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.storage.archive import Arrays
from frugalfit.studies.splits import IndependentSplits, Rounds, make_rounds
from frugalfit.studies.study import Study
from frugalfit.wording import finite, whole_number

Record = Mapping[str, Any]


class OwnOptimizer(Optimizer):
    """Stands for a user's optimizer in a file, which keeps its description but not its code."""

    description = param.String()

    def propose(self, problem: Problem, run: Context) -> Proposals:
        raise InputError(
            f"That search used your own optimizer, {self.description}, and a saved file holds no "
            "code. To go on, give it again as method, or choose another method."
        )

    def __repr__(self) -> str:
        return str(self.description)

    __str__ = __repr__


class SavedSplits(list[tuple[np.ndarray, np.ndarray]]):
    """Splits read from a file, shown as the splitter or list that they came from."""

    origin = ""

    def __repr__(self) -> str:
        return self.origin


def method_name(method: str | Optimizer) -> str | None:
    """What `search` calls this method; None for a user's own optimizer."""
    if isinstance(method, str):
        return method
    return next((name for name, kind in OPTIMIZERS.items() if type(method) is kind), None)


def splits_text(splits: Any) -> str:
    """Describe the `splits` of a recipe on one line."""
    is_plain_list = isinstance(splits, list | tuple) and not isinstance(splits, SavedSplits)
    return f"{len(splits):,} listed splits" if is_plain_list else " ".join(repr(splits).split())


def has_listed_splits(recipe: Recipe) -> bool:
    """Whether the splits came from a splitter or a list, and so cannot be drawn from the seed."""
    return not isinstance(recipe.splits, int | IndependentSplits)


def to_record(result: Result) -> tuple[Record, Arrays]:
    """Split a result into JSON-ready data and named arrays."""
    recipe = result.recipe
    tallies = result.tallies
    bookmark = result.bookmark
    reference = result.criterion.reference
    splits, arrays = _splits_record(result)
    method = recipe.method
    name = method_name(method)
    arrays |= {
        "subsets": tallies.packed,
        "rounds": tallies.rounds.astype(np.int64),
        "rescued": tallies.rescued.astype(np.int64),
        "tallies": np.concatenate(
            [result.criterion.blank(0), *(b.tallies for b in tallies.blocks)]
        ),
        # A replay is not checked, so it is safe only for code that cannot have been edited.
        "journal": np.array(bookmark.replay_log if bookmark and name else (), np.float64),
    }
    settings = method.settings() if name and not isinstance(method, str) else {}
    method_record = {"name": name, "settings": settings} if name else {"own": repr(method)}
    return {
        "recipe": vars(recipe) | {"method": method_record, "splits": splits},
        "criterion": _signature(result.criterion),
        "learner": result.study.learner_name,
        "reference": reference
        and {"tree_share": reference.tree_share, "format_1": reference.format_1},
        "rounds": result.criterion.rounds,
        "method": result.method,
        "evaluations": result.evaluations,
        "finished": result.finished,
        "provisional": result.provisional,
        "bookmark": bookmark and {"key": bookmark.key, "enumerated": bookmark.enumerated},
    }, arrays


def _splits_record(result: Result) -> tuple[Any, dict[str, np.ndarray]]:
    splits = result.recipe.splits
    criterion = result.criterion
    if not has_listed_splits(result.recipe):
        return asdict(splits) if isinstance(splits, IndependentSplits) else splits, {}
    if isinstance(criterion, CrossValidation):
        rounds = criterion.splits
    else:
        rounds = make_rounds(result.study, splits, result.recipe.seed)
    record = {"origin": splits_text(splits), "per_round": rounds.splits}
    return record, {"splits": rounds.labels(0, rounds.count)}


def _signature(criterion: Criterion) -> list[Any]:
    """What identifies a criterion's tallies: its identity and their shape."""
    return [*criterion.identity, *criterion.blank(0).shape[1:]]


def read_recipe(record: Record, arrays: Arrays) -> Recipe:
    """Rebuild the recipe that `to_record` wrote."""
    given = dict(record["recipe"])
    method = given["method"]
    splits = given["splits"]
    if "own" in method:
        given["method"] = OwnOptimizer(description=method["own"])
    elif method["name"] in OPTIMIZERS:
        given["method"] = OPTIMIZERS[method["name"]](**_upgraded(method))
    else:
        given["method"] = method["name"]
    if "splits" in arrays:
        labels = arrays["splits"]
        per_round = whole_number(splits["per_round"], "per_round", 1, 255)
        given["splits"] = SavedSplits(
            Rounds(len(labels), per_round, per_round, 0, listed=labels).pairs()
        )
        given["splits"].origin = str(splits["origin"])
    elif isinstance(splits, dict):
        given["splits"] = IndependentSplits(**splits)
    return Recipe(**given)


def read_reference(record: Record, risks: np.ndarray, study: Study) -> ReferenceFit:
    """The reference model whose risks were stored with this record."""
    if risks.shape != study.y.shape or not ((risks >= 0) & (risks <= 1)).all():
        raise ValueError("its risks do not fit its study")
    share = float(np.clip(finite(record["reference"]["tree_share"], "The trees' share"), 0, 1))
    return ReferenceFit(risks.astype(float), share, bool(record["reference"]["format_1"]))


def _upgraded(method: Record) -> dict[str, Any]:
    """An optimizer's stored settings, in the form that this version accepts."""
    settings = dict(method["settings"])
    if method["name"] == "genetic":
        settings.setdefault("restart", False)
    for low, high in (("end_temperature", "start_temperature"), ("p_min", "p_max")):
        if settings.get(low) is not None and settings.get(high) is not None:
            settings[low] = min(settings[low], settings[high])
    return settings


def matches(record: Record, criterion: Criterion) -> bool:
    """Whether the recorded tallies are this criterion's, or the beginnings of them."""
    return record["criterion"] == _signature(criterion) and record["rounds"] <= criterion.rounds


def read_result(
    manifest: Record, arrays: Arrays, study: Study, recipe: Recipe, criterion: Criterion
) -> Result:
    """Rebuild a result, on a criterion that `matches` its record."""
    record = manifest["search"]
    bookmark = None
    # An optimizer that has gained a setting since would not retrace the steps in its journal.
    settings = {} if isinstance(recipe.method, str) else recipe.method.settings()
    retraces = record["recipe"]["method"].get("settings", settings).keys() == settings.keys()
    if (saved := record["bookmark"]) and retraces and manifest["version"] == version("frugalfit"):
        done = whole_number(saved["enumerated"], "enumerated", 0)
        bookmark = Bookmark(saved["key"], done, array("d", arrays["journal"].tobytes()))
    return Result(
        study,
        recipe,
        criterion,
        Tallies(_read_blocks(arrays, study, criterion)),
        str(record["method"]),
        int(record["evaluations"]),
        bool(record["finished"]),
        bool(record["provisional"]),
        bookmark,
    )


def _read_blocks(arrays: Arrays, study: Study, criterion: Criterion) -> tuple[TallyBlock, ...]:
    """Check the stored tallies, and make one block of each run with equal rounds."""
    rounds = arrays["rounds"]
    rescued = arrays["rescued"]
    tallies = arrays["tallies"]
    if not (count := len(rounds)):
        return ()
    packed = arrays["subsets"]
    blank = criterion.blank(0)
    variables = len(study.variables)
    subsets = unpack(packed)
    # Kernels check no bounds, so nothing reaches them that a search could not have made.
    if (
        (tallies.dtype, tallies.shape) != (blank.dtype, (count, *blank.shape[1:]))
        or (packed.dtype, packed.shape) != (np.uint8, (count, variables // 8 + 1))
        or any((x.dtype, x.shape) != (np.int64, (count,)) for x in (rounds, rescued))
        or not 1 <= rounds.min() <= rounds.max() <= criterion.rounds
        or max(subsets) >> variables
        or not np.isfinite(tallies).all()
    ):
        raise ValueError("its tallies do not fit its study")
    edges = [0, *(np.flatnonzero(np.diff(rounds)) + 1).tolist(), count]
    return tuple(
        TallyBlock(subsets[rows], packed[rows], int(rounds[rows][0]), tallies[rows], rescued[rows])
        for rows in map(slice, edges, edges[1:])
    )
