from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rliable import metrics

import thesis_lib as tl
from thesis_lib.analysis import plots, robots, statistics
from thesis_lib.analysis.claims import CLAIMS
from thesis_lib.analysis.goal_statistics import compute_goal_statistics
from thesis_lib.analysis.intervals import Estimate
from thesis_lib.analysis.leaderboard import exploration_and_control, first_reaching
from thesis_lib.analysis.maps import cell_coverage, layout_of
from thesis_lib.analysis.robot_claims import ANT, LOOSE_CLAIMS, PUSH
from thesis_lib.analysis.rules import Budget, reached_within, unreached_within, verdict
from thesis_lib.analysis.stability import compute_largest_drops, compute_recovery_steps
from thesis_lib.analysis.style import png
from thesis_lib.analysis.thesis_results import THESIS_RESULTS
from thesis_lib.analysis.verdicts import estimate_claim
from thesis_lib.envs.layout import generate_layout


def test_a_list_of_methods_keeps_its_order_and_a_misspelt_one_is_an_error():
    runs = tl.results("coverage")
    assert list(runs.where(method=["mega", "svgg"]).curves.method.unique()) == ["mega", "svgg"]
    with pytest.raises(LookupError):
        runs.where(method=["mega", "svg"])


def curves(coverages, steps=None):
    steps = steps or range(100, 100 * len(coverages) + 1, 100)
    return pd.DataFrame(
        {"env": "e", "method": "m", "seed": 0, "step": steps, "coverage": coverages}
    )


def table_of(noise=0.02, seeds=4, **means):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"env": env, "method": method, "seed": seed, "final": mean + shift + rng.normal(0, noise)}
        for method, mean in means.items()
        for env, shift in (("a", -0.2), ("b", 0.2))
        for seed in range(seeds)
    )


@pytest.mark.parametrize(
    ("env", "places"),
    [
        (ANT, [(16, 0), (16, 16), (0, 16)]),
        (PUSH, [(1.1, 1, 0.4), (1.3, 0.5, 0.4), (1.5, 0.5, 0.4)]),
    ],
)
def test_goals_are_counted_to_their_stretch_of_a_robots_maze(env, places):
    first, second, third = places
    last = {"test_goals": [first, second, second, third], "outcomes": [True, True, False, False]}
    last |= {"achieved": [first, first, first, second], "behavioural": [third]}
    snapshots = {1: {}, 2: {name: np.array(values) for name, values in last.items()}}
    run = SimpleNamespace(env=env, method="mega", snapshots=lambda: snapshots)
    row = robots.along_the_maze(SimpleNamespace(runs=[run])).loc["mega"]
    assert row["reached"].tolist() == [1, 0.5, 0]
    assert row["visited"].tolist() == [0.75, 0.25, 0]
    assert row["chosen"].tolist() == [0, 0, 1]


def test_final_is_the_last_tenth_and_area_the_mean():
    row = statistics.scores(curves([0.0] * 18 + [0.8, 1.0])).iloc[0]
    assert (row.final, row.area) == pytest.approx((0.9, 0.09))


def test_stability_looks_at_the_second_half():
    one = curves([0, 0, 0, 0, 0.2, 0.4, 0.3, 0.7]).assign(drift=[9] * 4 + [0.1] * 4)
    row = statistics.compute_stability(
        pd.concat([one, one.assign(seed=1, drift=0.3)], ignore_index=True)
    )
    expected = {"rise": 0.2, "swing": 0.7 / 3, "drift": 0.1, "drift_spread": 0.1}
    assert row.iloc[0][list(expected)].to_dict() == pytest.approx(expected)


def test_a_failed_run_scores_zero_from_there_on():
    row = statistics.scores(curves([1, 1, np.nan, np.nan])).iloc[0]
    assert (row.final, row.area) == (0, 0.5)


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        (None, ["reproduced", "inconclusive", "reversed"]),
        (Budget(1), ["reproduced", "inconclusive", "reversed"]),
        (Budget(10**9), ["not tested"] * 3),
        (reached_within(10**9), ["reproduced", "not tested", "not tested"]),
        (unreached_within(10**9), ["not tested", "not tested", "reversed"]),
    ],
)
def test_a_shorter_run_gives_only_the_verdict_that_more_steps_could_not_change(budget, expected):
    claim = replace(CLAIMS["her-open"], required_budget=budget)
    estimates = [Estimate(value, value - 1, value + 1) for value in (2, 0, -2)]
    assert list(map(claim.decide_verdict, estimates)) == expected


def test_the_main_claims_are_few_and_their_intervals_are_corrected():
    count, claim = sum(claim.is_main for claim in CLAIMS.values()), CLAIMS["droide-rig"]
    assert 1 < count <= 10 and THESIS_RESULTS.keys() == CLAIMS.keys()
    assert estimate_claim(claim) == pytest.approx(claim.estimate(1 - 0.05 / count))
    assert estimate_claim(claim).low < estimate_claim(replace(claim, is_main=False)).low


@pytest.mark.parametrize(
    ("these", "those", "expected"),
    [
        (["high"], ["low", "twin"], "reproduced"),
        (["low"], ["high"], "reversed"),
        (["low"], ["twin"], "inconclusive"),
        (["high", "low"], ["middle"], "reversed"),
    ],
)
def test_verdicts_follow_the_interval(these, those, expected):
    table = table_of(high=0.7, middle=0.5, low=0.3, twin=0.3)
    assert (
        verdict(statistics.compute_leads(table, "final", these, those).estimate_minimum())
        == expected
    )


def test_probability_of_improvement_matches_rliable_and_repeats():
    table = table_of(0.1, x=0.55, y=0.5).round(1)
    found = statistics.improvement(table, "final", "x")["y"]
    samples = (statistics.matrix(table, method, "final") for method in "xy")
    assert found.value == pytest.approx(metrics.probability_of_improvement(*samples))
    assert found == statistics.improvement(table, "final", "x")["y"]


def test_recovery_measures_the_drop_and_the_way_back():
    run = curves([0.5, 0.9, 0.3, 0.6, 0.76, 0.8], [100, 200, 201, 300, 400, 500])
    peak = pd.DataFrame({"method": ["m"], "final": [0.8]})
    row = statistics.recovery(run, peak).iloc[0]
    assert row[["before", "drop", "steps", "final"]].tolist() == pytest.approx([0.9, 0.6, 200, 0.8])
    assert np.isnan(statistics.recovery(run, peak.assign(final=0.99)).steps.item())


def test_the_coverage_map_puts_outcomes_in_their_goals_cells(train_smoke_run):
    run = train_smoke_run("generated-4x2-0", "random").one()
    snapshot = run.snapshots()[4800]
    x, y = np.round(snapshot["test_goals"]).T
    grid = cell_coverage(snapshot | {"outcomes": (x == 3) & (y == 1)}, layout_of(run))
    assert grid.tolist() == [[0, 0, 0, 0], [0, 0, 0, 1]]


def test_goals_outside_the_maze_are_counted(train_smoke_run, tmp_path):
    for x in (4.4, 4.6):
        train_smoke_run(method="fixed", goals={"goal": [x, 0]})
    shares = compute_goal_statistics(tl.load(tmp_path / "runs")).sort_values("method")
    assert shares.outside.tolist() == [0, 1]


def test_a_single_test_goal_gives_the_coverage_of_its_cell_only():
    run = tl.results("her_limits").one(0, "no_walls", "sparse")
    grid = cell_coverage(run.snapshots().popitem()[1], layout_of(run))
    assert np.argwhere(~np.isnan(grid)).tolist() == [[4, 4]]


def test_a_drop_counts_from_the_highest_earlier_peak_once_that_is_high():
    assert compute_largest_drops(curves([0.8, 0.1, 0.95, 0.9, 0.7, 1]))["drop"][0] == pytest.approx(
        0.25
    )


def test_recovery_steps_count_from_the_change_and_to_the_end_at_most():
    run = curves([1, 1, 0.3, 0.6, 0.96, 0.9], [100, 200, 201, 300, 400, 500])
    assert [compute_recovery_steps(run, level).steps[0] for level in (0.95, 0.99)] == [200, 300]


@pytest.mark.parametrize("key", ["reach-solved", "reach-recovers"])
def test_a_claim_at_the_thesis_threshold_reads_the_loose_coverage(key):
    def get_final_coverage(experiment):
        curves = tl.results(experiment).curves
        rows = curves[curves.env.str.contains("FetchReach") & (curves.method == "svgg")]
        return rows.loose_coverage[rows.step == rows.step.max()].mean()

    peak = get_final_coverage("robotics")
    recovered = get_final_coverage("robot_recovery") - peak + statistics.PEAK_TOLERANCE
    expected = peak - 0.8 if key == "reach-solved" else recovered
    assert estimate_claim(LOOSE_CLAIMS[key])[0] == pytest.approx(expected)


def test_no_tracked_run_of_the_default_method_collapses():
    runs = tl.results("beyond") + tl.results("beyond_large") + tl.results("beyond_largest")
    assert compute_largest_drops(runs.where(method="best").curves)["drop"].max() < 0.1


def test_exploration_and_control_weigh_cells_by_their_visits():
    achieved = np.array([[0, 0], [0.49, 0], [0.51, 0], [2, 0.3]])
    snapshot = {"achieved": achieved, "outcomes": np.array([1, 1, 1, 0, 0, 0, 1, 1], bool)}
    snapshot["test_goals"] = np.repeat([[0, 0], [1, 0], [2, 0], [3, 0]], 2, axis=0)
    actual = exploration_and_control(snapshot, generate_layout(4, 1, seed=0))
    assert actual == pytest.approx({"exploration": 1.5, "control": 0.5 + 0.25 * 0.5})


def test_a_visit_that_was_rounded_out_of_the_maze_is_left_out():
    achieved = np.array([[0, 0], [1, 0], [3.4999, 0], [2, 0.4999]], np.float16)
    snapshot = {"achieved": achieved, "outcomes": np.array([1, 0, 1, 1], bool)}
    snapshot["test_goals"] = np.array([[0, 0], [1, 0], [2, 0], [3.4999, 0]], np.float16)
    actual = exploration_and_control(snapshot, generate_layout(4, 1, seed=0))
    assert actual == pytest.approx({"exploration": 1, "control": 0.5})


def test_a_level_counts_from_when_it_is_first_reached_or_not_at_all():
    labels = {"env": "e", "method": "m", "seed": [0, 0, 0, 1], "step": [1, 2, 3, 1]}
    table = pd.DataFrame(labels | {"seconds": [5.0, 6, 7, 8], "coverage": [0.5, 0.9, 0.8, np.nan]})
    assert first_reaching(table, 0.9).seconds.tolist() == [6, np.inf]


def create_curves(*runs):
    """Each run is an environment, a method and its coverages."""
    return pd.DataFrame(
        {"env": env, "method": method, "seed": 0, "step": step, "coverage": coverage}
        for env, method, coverages in runs
        for step, coverage in enumerate(coverages, 1)
    )


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([("hard", "a", [0.2]), ("easy", "a", [1]), ("hard", "b", [0.3])], "ran on easy"),
        ([("hard", "a", [0.2, 1]), ("hard", "b", [0.3])], "differ in length"),
    ],
)
def test_methods_are_compared_on_what_they_share(runs, message):
    with pytest.warns(UserWarning, match=message):
        assert statistics.scores(create_curves(*runs)).final.tolist() == [0.2, 0.3]


def test_runs_with_other_evaluation_steps_are_scored_at_the_same_ones():
    grids = {"fine": np.arange(5, 95, 5), "coarse": np.arange(20, 201, 20)}
    table = pd.concat(
        curves(steps / 200, list(steps)).assign(method=k) for k, steps in grids.items()
    )
    with pytest.warns(UserWarning, match="differ in length"):
        scores = statistics.scores(table)
    np.testing.assert_allclose(scores[["final", "area"]], [[0.45, 0.29]] * 2)


def test_methods_that_share_nothing_are_not_compared():
    with pytest.raises(ValueError, match="share no environment"):
        statistics.scores(create_curves(("hard", "a", [0.2]), ("easy", "b", [1])))


def test_a_dollar_sign_in_a_name_stays_text():
    figure = plots.curves(create_curves(("e", r"$\nonsense{$", [0.2, 1])))
    assert png(figure).getvalue() and figure.legends[0].texts[0].get_text() == r"\$\nonsense{\$"
    # The ticks of a logarithmic axis are formulas.
    assert figure.axes[0].get_xticklabels()[0].get_parse_math()
