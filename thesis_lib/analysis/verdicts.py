"""Claims and questions as tables: under each figure, in the claims notebook and in the README."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

import pandas as pd

from thesis_lib.analysis.claims import CLAIMS
from thesis_lib.analysis.explanations import DEFAULT_EXPLANATIONS, EXPLANATIONS
from thesis_lib.analysis.intervals import CONFIDENCE, Estimate
from thesis_lib.analysis.questions import QUESTIONS
from thesis_lib.analysis.robot_claims import LOOSE_CLAIMS, THESIS_THRESHOLD
from thesis_lib.analysis.rules import Claim, verdict
from thesis_lib.analysis.thesis_results import THESIS_RESULTS
from thesis_lib.experiments.figures import read_title
from thesis_lib.experiments.params import read_params

MARKS = {"reproduced": "✔", "reversed": "✘", "inconclusive": "?", "not tested": "○"}
MAIN_KEYS = [key for key, claim in CLAIMS.items() if claim.is_main]
# The notebook that prints a claim's verdict: by its key, or else by its experiment.
CLAIM_NOTEBOOKS = {
    "dimensions": "figure_2_5",
    "invalid-goals": "figure_4_5",
    "particles-spread": "figure_4_8",
    "rig-prior": "figure_5_7",
    **dict.fromkeys(("droide-drifts", "skewfit-varies", "rig-still"), "figure_5_8"),
}
EXPERIMENT_NOTEBOOKS = {
    "her_limits": "figure_2_4",
    "coverage": "figure_4_4",
    "coverage_long": "coverage_long",
    "raw_inputs": "raw_inputs",
    "recovery": "figure_4_7",
    "difficulty": "figure_4_9",
    "targets": "figure_4_10",
    "samplers": "figure_4_11",
    "stock_robots": "robots",
    "robotics": "figure_4_4_robots",
    "robot_recovery": "figure_4_7_robots",
    "representation": "figure_5_5",
    "latent_goals": "figure_5_10",
}


@cache
def estimate_claim(claim: Claim) -> Estimate:
    """The main claims' intervals hold together, by Bonferroni's correction."""
    return claim.estimate(1 - (1 - CONFIDENCE) / (len(MAIN_KEYS) if claim.is_main else 1))


def get_verdict(key: str) -> str:
    return CLAIMS[key].decide_verdict(estimate_claim(CLAIMS[key]))


def describe_loose_result(key: str) -> str:
    """Return the verdict and the estimate at the thesis's threshold, for a claim that has one."""
    if not (claim := LOOSE_CLAIMS.get(key)):
        return ""
    estimate = estimate_claim(claim)
    return f"at the thesis's {THESIS_THRESHOLD}: {claim.decide_verdict(estimate)}, {estimate}"


def get_notebook(key: str) -> str:
    return CLAIM_NOTEBOOKS.get(key) or EXPERIMENT_NOTEBOOKS[str(CLAIMS[key].experiment)]


def _format_link(key: str, directory: str) -> str:
    notebook = get_notebook(key)
    heading = read_title(notebook).partition(":")[0]
    label = heading.removeprefix("Figure ") if notebook.startswith("figure") else notebook
    return f"[{label}]({directory}{notebook}.ipynb)"


def format_heading(key: str) -> str:
    """Return the title of the claim's notebook, as a link."""
    return f"[{read_title(notebook := get_notebook(key))}]({notebook}.ipynb)"


def format_tally() -> str:
    lines = []
    for name, keys in {"main claims": MAIN_KEYS, "claims in all": CLAIMS}.items():
        counts = Counter(map(get_verdict, keys))
        parts = (f"{mark} {counts[outcome]} {outcome}" for outcome, mark in MARKS.items())
        lines.append(f"- **{len(keys)} {name}:** {', '.join(parts)}\n")
    return "".join(lines)


def create_claims_table(
    keys: Iterable[str], has_marks: bool = True, link_directory: str = ""
) -> pd.DataFrame:
    """Callers select its columns."""
    rows = []
    for key in keys:
        claim, outcome = CLAIMS[key], get_verdict(key)
        results = f"{claim.rule} = {estimate_claim(claim)}", describe_loose_result(key)
        rows.append(
            {
                "Section": claim.section,
                "Claim": claim.text,
                "Verdict": f"{MARKS[outcome]}&nbsp;{outcome}" if has_marks else outcome,
                "In the thesis": THESIS_RESULTS[key],
                "Here": claim.describe_result(),
                "Why": EXPLANATIONS.get((key, outcome), DEFAULT_EXPLANATIONS[outcome]),
                "Statistic": "; ".join(filter(None, results)),
                "Seeds × steps": f"{claim.describe_budget()}; thesis {claim.thesis_budget}",
                "Figure": _format_link(key, link_directory),
            }
        )
    return pd.DataFrame(rows)


def create_main_table() -> pd.DataFrame:
    columns = ["Claim", "Verdict", "In the thesis", "Here", "Why", "Figure"]
    table = create_claims_table(MAIN_KEYS)[columns]
    results = zip(table.Here, map(describe_loose_result, MAIN_KEYS), strict=True)
    return table.assign(Here=["; ".join(filter(None, parts)) for parts in results])


def create_readme_table() -> pd.DataFrame:
    table = create_claims_table(MAIN_KEYS, link_directory="notebooks/")
    return table[["Claim", "Verdict", "Figure"]]


def create_numeric_table() -> pd.DataFrame:
    """Return the rows of data/tables/claims.csv."""
    rows = []
    for key, claim in CLAIMS.items():
        labels = claim.text, claim.is_main, get_verdict(key)
        rows.append((*labels, *estimate_claim(claim), claim.count_seeds(), THESIS_RESULTS[key]))
    columns = ["claim", "main", "verdict", "estimate", "low", "high", "seed_count", "thesis_result"]
    return pd.DataFrame(rows, columns=columns)


def answer_question(question: Claim) -> str:
    """If no run differs from its control, the interval is the point 0, which is no effect."""
    estimate = estimate_claim(question)
    return "no" if estimate.high == 0 else verdict(estimate, "yes", "no")


def create_findings_tables(
    questions: Mapping[str, Claim] = QUESTIONS,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return our own questions with their answers: for reading, and with numeric columns."""
    rows, values = [], []
    for question in questions.values():
        answer, estimate = answer_question(question), estimate_claim(question)
        statistic = f"{question.rule} = {estimate}"
        rows.append((question.text, answer, statistic, question.describe_budget()))
        values.append((question.text, answer, *estimate, question.count_seeds()))
    columns = ["question", "answer", "estimate", "low", "high", "seed_count"]
    table = pd.DataFrame(rows, columns=["Question", "Answer", "Statistic", "Seeds × steps"])
    return table, pd.DataFrame(values, columns=columns)


def print_outcome(claim: Claim, outcome: str) -> None:
    text = claim.text + " (main)" * claim.is_main + f" ({claim.section})" * bool(claim.section)
    print(f"{text}{'' if '?' in text else ':'} {outcome.upper()} at {read_params().profile}")
    print(f"    {claim.rule} = {estimate_claim(claim)}")


def print_answers(*keys: str) -> None:
    for question in (QUESTIONS[key] for key in keys):
        print_outcome(question, answer_question(question))


def print_verdicts(*keys: str) -> None:
    for key in keys:
        print_outcome(CLAIMS[key], get_verdict(key))
        if loose_result := describe_loose_result(key):
            print(f"    {loose_result}")
