"""The commands that use a rule: predict, export and recalibrate. A rule's file needs no kernel."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from frugalfit.cli.messages import say, show
from frugalfit.cli.outputs import check_outputs
from frugalfit.decisions.cases.units import confirm_units
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.errors import InputError
from frugalfit.files.loading import load
from frugalfit.files.printing import predictions_json, printable
from frugalfit.files.tables import predictions_csv, predictions_xlsx
from frugalfit.studies.study import Study
from frugalfit.tables.disk import split_sheet, write_atomically
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import counted, listed, quoted


def predict(
    rule_path: Path,
    cases: Path,
    output: Path | None,
    as_json: bool,
    finished: bool,
    reasons: bool,
    confirmed: Sequence[str],
) -> None:
    """Apply a rule to a table of cases, and print or write the predictions."""
    check_outputs({"predictions": output}, [rule_path, cases])
    rule = _load_rule(rule_path)
    table = _read_cases(cases, confirmed, keep_original=True)
    stage = {"finished": finished} if isinstance(rule, Pathway) else {}
    predictions = rule.predict(table, reasons=reasons, **stage)
    if output:
        if output.suffix.lower() == ".xlsx":
            write_atomically(output, predictions_xlsx(table, predictions, rule.measured))
        else:
            write_atomically(output, predictions_csv(table, predictions))
    if as_json:
        show(predictions_json(predictions))
    elif not output:
        content = predictions_csv(table, predictions).decode("utf-8-sig")
        sys.stdout.buffer.write((printable(content) if sys.stdout.isatty() else content).encode())
    undecided = np.flatnonzero(predictions["reason"] != "")
    decisions = predictions["decision"][predictions["reason"] == ""].value_counts().items()
    counts = [f"{n:,} {quoted(what)}" for what, n in decisions]
    counts += [f"{undecided.size:,} with no decision"] * bool(undecided.size)
    say(f"{counted(len(table), 'case')}: {listed(counts)}.")
    if undecided.size:
        reason = predictions["reason"].iloc[undecided[0]]
        say(
            f"Warning: no decision on {table.place(undecided)}. On {table.place(undecided[:1])}, "
            f"{reason}. See 'reason'."
        )
    if filled := int((predictions["filled"] != "").sum()):
        say(
            f"Warning: missing values were filled in {counted(filled, 'case')}. The column "
            "'filled' names their variables."
        )


def export(
    rule_path: Path, outputs: Mapping[str, Path | None], cases: Path | None, **settings: Any
) -> None:
    """Write the files that are named, all or none. With none named, print the card."""
    check_outputs(outputs, [rule_path, cases])
    paths = {key: path for key, path in outputs.items() if path}
    rule = _load_rule(rule_path)
    finished = settings["finished"]
    contents: dict[str, str | bytes] = {}
    if "workbook" in paths:
        from frugalfit.decisions.exports.workbook import workbook_bytes  # slow to import

        contents["workbook"] = workbook_bytes(rule, settings["rows"], finished)
    if "sql" in paths:
        contents["sql"] = rule.to_sql(settings["table"], settings["keep"], finished=finished)
    if "card" in paths or not paths:
        table = _read_cases(cases, settings["confirmed"]) if cases else None
        card = rule.card(table, bands=settings["bands"], points=settings["points"])
        contents["card"] = card.to_html()
        show(printable(card.rounding if paths else repr(card)))
    for key, path in paths.items():
        write_atomically(path, contents[key])
        say(f"Wrote {path}.")


def recalibrate(
    rule_path: Path,
    cases: Path,
    output: Path | None,
    prevalence: float | None,
    confirmed: Sequence[str],
) -> None:
    """Print what recalibrating changes, and write the new rule if there is an `output`."""
    check_outputs({"rule": output}, [rule_path, cases])
    rule = _load_rule(rule_path)
    new = rule.recalibrate(_read_cases(cases, confirmed), prevalence)
    show(printable(new.note.removeprefix(rule.note).strip()))
    if output:
        new.save(output)
    say(f"Wrote {output}." if output else "No file was written. To keep it, add -o FILE.json")


def _read_cases(path: Path, confirmed: Sequence[str], keep_original: bool = False) -> Table:
    table = read_table(path, keep_original=keep_original)
    for note in table.notes:
        say(f"{note.severity.capitalize()}: {note.finding} {note.action}")
    return confirm_units(table, *confirmed)


def _load_rule(path: Path) -> Policy:
    is_table = split_sheet(path)[0].suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet")
    opened = None if is_table else load(path)
    if opened is None or isinstance(opened, Study):
        raise InputError(
            f"{path.name} holds no rule. Make one with frugalfit select ... --rule rule.json, and "
            "name it before the cases."
        )
    return opened if isinstance(opened, Policy) else opened.rule()
