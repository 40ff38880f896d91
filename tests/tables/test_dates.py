import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.assessment.holdout.periods import date_columns, later_period
from frugalfit.tables.dates import holds_dates, read_dates

DAYS = pd.Series(pd.date_range("2019-11-03", periods=240, freq="5D", tz="UTC"))
FORMS = [
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%Y/%m/%d", "%d %B %Y"),
    *("%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y", "%d%b%Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M%z"),
]


@pytest.mark.parametrize("form", FORMS)
def test_days_are_read_back_as_they_were_written(form):
    written = DAYS.dt.strftime(form).mask(DAYS.index == 7, "n/a")
    assert holds_dates(written)
    assert read_dates(written, "when").drop(7).tolist() == DAYS.drop(7).tolist()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["Dec-11", "Jan 2012", "2012-02", "03/2012"],
            ["2011-12", "2012-01", "2012-02", "2012-03"],
        ),
        (["2024 Q2", "Q4 2021"], ["2024-04", "2021-10"]),
        (["01/03/2024", "01/04/2024", "01/05/2024"], ["2024-03", "2024-04", "2024-05"]),
        (["03/01/2024", "04/01/2024", "05/01/2024"], ["2024-03", "2024-04", "2024-05"]),
        (["1st of Sept 2023", "2.3.2024 14:05"], ["2023-09-01", "2024-03-02 14:05"]),
    ],
)
def test_months_quarters_and_mixed_forms(texts, expected):
    found = read_dates(pd.Series(texts), "when").tolist()
    assert found == [pd.Timestamp(x, tz="UTC") for x in expected]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["02/03/2024", "04/05/2024"], "could have the day or the month first"),
        (["31/01/2024", "01/31/2024"], "in one way"),
        (["2024-01-31", "31/02/2024", "soon"], "'31/02/2024' and 'soon'"),
    ],
)
def test_a_doubtful_date_is_refused_and_never_guessed(texts, message):
    with pytest.raises(ff.InputError, match=message):
        read_dates(pd.Series(texts), "when")


def test_since_is_read_as_its_column_is_and_only_dates_of_cases_are_offered():
    written = {
        "british": DAYS.dt.strftime("%d/%m/%Y"),
        "american": DAYS.dt.strftime("%m/%d/%Y"),
        "sale_date": DAYS.dt.strftime("%Y%m%d").astype(int),
        "Year": np.where(DAYS.index < 200, 2020, 2021),
    }
    others = {"date_of_birth": DAYS, "left": DAYS[::2], "band": ["10-14", "1.5"] * 120}
    study = clinic(clinic_table().assign(**written, **others))
    assert date_columns(study) == tuple(written)
    starts = [
        ("british", "02/03/2022", "2022-03-02"),
        ("american", "02/03/2022", "2022-02-03"),
        ("sale_date", "March 2022", "2022-03-01"),
        ("british", 2022, "2022-01-01"),
    ]
    for column, since, start in starts:
        later = later_period(study, column, since)[1]
        assert later.tolist() == np.flatnonzero(start <= DAYS).tolist()
    assert later_period(study, "Year", None)[1].size == 40
