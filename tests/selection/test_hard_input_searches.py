"""What a search makes of awkward tables."""

from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import frugalfit as ff

HARD = Path(__file__).parents[1] / "data" / "hard-inputs"


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
class TestHardInputs:
    def search(self, case, criterion, miss=500, ratio=5, **changes):
        files = {"table": HARD / case / "data.csv", "costs": HARD / case / "costs.csv"}
        payoffs = ff.Payoffs(tp=0, fn=-miss, fp=-miss / ratio, tn=0)
        study = ff.Study(
            **files, outcome="outcome", payoffs=payoffs, criterion=criterion, **changes
        )
        return ff.search(study, splits=12, criterion=study.criterion)

    def test_nothing_worth_buying(self, criterion):
        result = self.search("nothing_worth_buying", criterion, miss=5)
        assert result.top(1)["variables"][0] == ()
        assert result.top(1)["utility"][0] == pytest.approx(-0.6625, abs=1e-4)
        assert result.rule().decide(result.study.table).all()

    def test_the_cheaper_twin_is_bought_and_nothing_that_it_determines(self, criterion):
        result = self.search("duplicate_and_collinear", criterion, miss=1500)
        best = set(result.rule().variables)
        assert "marker" not in best
        assert not best >= {"marker_copy", "enzyme", "lab_total"}
        twins = [result.model([name]).utility for name in ("marker_copy", "marker")]
        assert twins[0] - twins[1] == pytest.approx(result.study.costs.total(["marker"]) - 6)

    @pytest.mark.parametrize("count", [63, 64, 65])
    def test_the_last_of_many_columns_is_found(self, criterion, count):
        result = self.search(f"predictors_{count}", criterion, ratio=1, max_cost=2)
        assert result.rule().variables == ("x01", f"x{count}")
        assert len(result.ranking) == 1 + count + count * (count - 1) // 2

    @pytest.mark.parametrize(
        "case", ["six_events", "complete_separation", "quasi_separation", "level_seen_once"]
    )
    def test_every_score_and_risk_is_finite(self, criterion, case):
        result = self.search(case, criterion)
        assert np.isfinite(result.top(None)["utility"]).all()
        assert np.isfinite(result.rule(result.study.variables).risk(result.study.table)).all()

    @pytest.mark.parametrize(
        "case", ["constant_column", "column_all_missing", "semicolon_bom_title"]
    )
    def test_the_answer_is_that_of_the_clean_file(self, criterion, case):
        assert_frame_equal(
            self.search(case, criterion).top(), self.search("clean", criterion).top()
        )
