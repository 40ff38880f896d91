import random
from urllib.parse import parse_qsl

import pandas as pd
import panel as pn
import pytest

import frugalfit as ff
from frugalfit.dashboard.explorer import PAGES
from frugalfit.dashboard.links import write_link
from frugalfit.dashboard.task import Task
from frugalfit.selection.recipe import OPTIMIZERS

HEART = ff.example("heart")


@pytest.fixture
def follow(monkeypatch):
    """Opens a link as a browser's request would."""

    def explorer(link, served=None):
        arguments = {key: [x.encode()] for key, x in parse_qsl(link, keep_blank_values=True)}
        with monkeypatch.context() as patch:
            patch.setattr(type(pn.state), "session_args", arguments)
            return ff.Explorer(served)

    return explorer


@pytest.fixture
def idle(monkeypatch):
    monkeypatch.setattr(Task, "request", lambda *_, **__: None)


def shown(explorer):
    study = explorer.study
    return [
        (study.fingerprint, study.criterion, study.costs.to_data(), study.payoffs),
        (study.required, study.excluded, study.max_cost),
        (repr(explorer.recipe), explorer.page, explorer.pick, explorer.message),
    ]


def private_study():
    table = HEART.table[["age", "sex", "disease"]].set_axis(["secret_a", "secret_b", "y"], axis=1)
    costs = {"secret_a": {"cost": 1, "shared": "secret_fee", "shared_cost": 2}, "secret_b": 3}
    return ff.Study(table, outcome="y", costs=costs, payoffs=HEART.payoffs, title="secret")


@pytest.mark.parametrize("seed", range(12))
def test_a_link_shows_exactly_what_its_maker_saw(follow, idle, seed):
    rng, maker = random.Random(seed), follow("")
    maker.example = rng.choice(["heart", "credit", "pneumonia"])
    names = rng.sample(maker.study.variables, 5)
    maker.change(
        costs={x: rng.random() for x in [*names, *maker.study.costs.fee_names]},
        payoffs=ff.Payoffs.from_ratios(100 * rng.random(), 1 / rng.random()),
        required=names[: rng.randint(0, 2)],
        excluded=names[rng.randint(2, 5) :],
        max_cost=rng.choice([None, 77.7]),
        prevalence=rng.choice([None, 0.1]),
        criterion=rng.choice(["crossval", "reference"]),
    )
    maker.param.update(
        optimizer=rng.choice([ff.Tabu(aspiration=False, repetitions=2), ff.Genetic(kept=1 / 3)]),
        evaluations=rng.choice([None, 500]),
        splits=rng.randint(1, 99),
        seed=rng.getrandbits(32),
        cutoff=rng.choice(["tuned", "break-even"]),
        page=rng.choice(list(PAGES)),
        pick=names[:2],
    )
    assert shown(follow(write_link(maker, HEART))) == shown(maker)


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_every_setting_of_every_method_can_stand_in_a_link(follow, idle, method):
    usual = OPTIMIZERS[method]().settings()
    parts = (f"set.{key}={'' if x is None else str(x).lower()}" for key, x in usual.items())
    explorer = follow("&".join([f"method={method}", "theme=dark", "utm_source=mail", *parts]))
    assert explorer.message == "" and explorer.optimizer.settings() == usual


@pytest.mark.parametrize(
    ("page", "controls"),
    [
        ("Optimizers", {"part": "step", "stepped": ff.Tabu(list_size=3), "step_seed": 4}),
        ("Optimizers", {"part": "compare", "preset": "paper", "runs": 6, "evaluations": 500}),
        ("Shrink", {"source": "splines", "knots": 0, "penalty": 1 / 3, "by_price": True}),
        ("Trust", {"funnel_model": "full"}),
        ("Data", {"step": "Payoffs"}),
    ],
)
def test_a_link_holds_the_controls_of_its_page(follow, idle, page, controls):
    def opened(link):
        explorer = follow(link)
        explorer.__panel__()
        return explorer, explorer.pages[page]

    maker, made = opened(f"page={page}")
    assert write_link(maker, HEART, made) == f"example=heart&page={page}"
    for name, value in controls.items():
        setattr(made, name, value)
    _, found = opened(write_link(maker, HEART, made))
    assert repr({name: getattr(found, name) for name in controls}) == repr(controls)


def test_a_link_and_the_code_carry_the_period(follow, idle):
    served = private_study()
    maker = follow("", served)
    maker.param.update(period="secret_a", since="60", subgroup="secret_b")
    link = write_link(maker, served)
    found = follow(link, served)
    assert "secret" not in link and (found.holdout, found.subgroup) == (maker.holdout, "secret_b")
    code = ff.show_code(ff.search(served, progress=False), **found.holdout)
    assert 'ff.assess(result, period="secret_a", since="60")' in code.python
    assert "--period secret_a --since 60" in code.study_file


def test_no_link_names_or_prices_an_upload(follow, idle):
    maker = follow("example=heart&seed=3")
    maker.param.update(study=private_study().replace(required=["secret_a"], max_cost=9))
    maker.pick = ["secret_b"]
    assert write_link(maker, HEART) == "example=own&seed=3"
    assert "own data" in follow("example=own&seed=3").message


def test_the_study_that_is_served_goes_by_position(follow, idle):
    served = private_study()
    maker = follow("", served)
    maker.change(costs={"secret_fee": 8}, required=["secret_b"])
    assert (link := write_link(maker, served)) == "price.3=8&required=2"
    assert shown(follow(link, served)) == shown(maker)


@pytest.mark.parametrize(
    ("link", "reason"),
    [
        ("example=hart", "no example called 'hart'"),
        ("sed=1", "Did you mean 'seed'"),
        ("seed=1.5", "whole number"),
        ("seed=-1", "at least 0"),
        ("splits=1e9", "3,000"),
        ("page=select", "Did you mean 'Select'"),
        ("page=Shrink&page.knot=3", "Did you mean 'knots'"),
        ("page=Shrink&page.accuracy=2", "at most 1"),
        ("page=Trust&page.provider_column=age", "control cannot be 'provider_column'"),
        ("page=Optimizers&page.stepped=tabu&page.stepped.kept=1", "no setting 'kept'"),
        ("price.age=-1", "zero or a positive"),
        ("price.age=nan", "not a number"),
        ("price.aeg=1", "Did you mean 'age'"),
        ("price.=1", "no variable"),
        ("pick=blood_draw", "not a priced variable"),
        ("required=age&excluded=age", "both required and excluded"),
        ("fp=9", "false alarm"),
        ("criterion=best", "no criterion"),
        ("prevalence=2", "between 0 and 1"),
        ("set.n_star=2", "no setting 'n_star'"),
        ("method=tabu&set.name=x", "no setting 'name'"),
        ("method=tabu&set.list_size=1e30", "at most"),
        ("method=annealing&set.end_temperature=0", "end_temperature"),
    ],
)
def test_a_bad_link_is_explained_and_ignored_whole(follow, idle, link, reason):
    explorer = follow(f"max_cost=50&{link}")
    assert explorer.message.startswith("This link cannot be opened.") and reason in explorer.message
    assert write_link(explorer, HEART) == "example=heart"


@pytest.mark.parametrize(
    "link",
    [
        "method=tabu&evaluations=1e9",
        "example=pneumonia83&method=exhaustive",
        "method=exhaustive&criterion=crossval&splits=3000",
    ],
)
def test_a_link_to_a_long_search_keeps_its_edits_and_waits_for_run(follow, link, monkeypatch):
    started = []
    monkeypatch.setattr(Task, "request", lambda task, *_, **__: started.append(task))
    explorer = follow(f"max_cost=500&{link}")
    assert explorer.study.max_cost == 500 and explorer.message == ""
    explorer.change(max_cost=600)
    assert "Press Run" in explorer.notice and not started
    explorer.run()
    assert explorer.notice == "" and started == [explorer.search]


def test_saved_work_opens_whole_and_a_link_reprices_it(follow):
    saved = ff.search(private_study().replace(criterion="crossval"), "exhaustive", splits=6, seed=4)
    assert follow("", saved).result is saved
    link = write_link(follow("", saved), saved.study)
    repriced = follow(f"{link}&price.1=50", saved).result
    assert repriced.tallies is saved.tallies
    pd.testing.assert_frame_equal(repriced.top(), saved.reprice(costs={"secret_a": 50}).top())
