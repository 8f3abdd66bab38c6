import json
import shutil
import subprocess

import numpy as np
import pytest

import stagewise
from stagewise import InputError, StagewiseWarning
from stagewise.analysis.statistics.macro_average import MacroAverage, ranks
from stagewise.analysis.statistics.margins import Variance
from stagewise.analysis.statistics.significance import Difference, Estimate, Statistics
from stagewise.core.system_names import SystemName
from testkit.treebanks import TAGS, store_tagger, write_treebank

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")

MEMORISER = "testkit.toy_systems:Memoriser"
ODD = "a_b&c% $x^2$ [1]"
WITH_A_FILE = """
from dataclasses import dataclass
from stagewise import NLPSystem, Stage, setting

@dataclass(frozen=True)
class Settings:
    words: str | None = setting(None, "A word list.", path=True)

class Mine(NLPSystem):
    stages, settings_classes = {Stage.POS}, {Stage.POS: Settings}
    def predict(self, stage, document):
        return document.map(lambda s: s.replace(upos=["NOUN"] * len(s)))
"""


@pytest.fixture
def banks(tmp_path):
    return write_treebank(tmp_path, "small", 20), write_treebank(tmp_path, "large", 80)


@pytest.fixture
def stored(banks):
    """The poor tagger scores 75 and 87.5, so its macro average is 81.25 and its micro 85."""
    for bank, poor in zip(banks, (range(20), range(40)), strict=True):
        for name, wrong in (("poor", poor), ("best", []), (ODD, [0])):
            store_tagger(bank, name, wrong)
    return banks


def macro(frame):
    return frame[frame["dataset"] == "macro"].set_index("system")


@pytest.mark.slow
def test_treebanks_weigh_alike_and_close_systems_share_a_rank(stored):
    frame = stagewise.rank(*stored)
    assert list(frame.columns[:6]) == ["system", "dataset", "f1", "ci_low", "ci_high", "rank"]
    assert macro(frame)["rank"].to_dict() == {"best": 1, ODD: 1, "poor": 3}
    poor = macro(frame).loc["poor"]
    # Only the large treebank varies, with a standard error of 25 × √(¼ / 80), which is halved.
    assert poor["f1"] == 81.25
    assert (poor["ci_low"], poor["ci_high"]) == pytest.approx((79.88, 82.62), abs=0.16)
    columns = ["system", "f1", "ci_low", "ci_high"]
    own = frame[frame["dataset"] == "large"][columns].reset_index(drop=True)
    assert own.equals(stagewise.compare(stored[1], show="systems")[columns])
    assert macro(stagewise.rank(["large", "small"])).equals(macro(frame))

    pairs = stagewise.rank(*stored, show="pairs").set_index(["system_a", "system_b"])
    clear, close = pairs.loc["best", "poor"], pairs.loc["best", ODD]
    assert (clear["delta"], clear["wins"], clear["p_treebanks"]) == (18.75, 2, 0.5)
    assert clear["verdict"] == "best is better (these two models)" and clear["p_adjusted"] < 1e-6
    # Only two sentences differ.
    assert close["p_value"] > 0.3


@pytest.mark.slow
def test_the_macro_average_deviates_as_the_average_of_each_seed_does(cli, banks):
    class Moody(stagewise.NLPSystem):
        stages = {stagewise.Stage.POS}

        def predict(self, stage, document):
            is_bad = (len(document), self.seed) in ((20, 1), (80, 2))
            tags = ["X", *TAGS[1:]] if is_bad else TAGS
            return document.map(lambda s: s.replace(upos=tags))

    # The seeds' averages are 87.5, 87.5 and 100, in whatever order they were run.
    for bank, seeds in zip(banks, ((1, 2, 3), (2, 3, 1)), strict=True):
        for seed in seeds:
            stagewise.run(bank, Moody, "pos", seed=seed)
    assert "91.67 ± 14.43  91.67 ± 7.22" in cli("rank", *banks).stdout
    stagewise.run(banks[1], Moody, "pos", seed=4)
    assert macro(stagewise.rank(*banks))["spread"].isna().all()


def test_compare_shows_display_names(cli, stored):
    flags = ["--display", "poor=Old & Slow", "--display", "large=Big"]
    printed = cli("compare", stored[1], "best", "poor", *flags).stdout
    assert "UPOS on Big" in printed and printed.count("poor") == 1
    assert "Old & Slow is poor" in printed
    gated = cli("compare", stored[1], "best", "--baseline", "poor", *flags).stdout
    assert "best against Old & Slow" in gated and "poor" not in gated


def test_a_system_that_lacks_a_treebank_has_no_average(cli, stored):
    store_tagger(stored[0], "partial", [])
    with pytest.warns(StagewiseWarning, match="partial has no macro average: it lacks large"):
        frame = stagewise.rank(*stored)
    assert list(frame[frame["system"] == "partial"]["dataset"]) == ["small"]
    printed = cli("rank", *stored).stdout
    assert ["partial", "100.00", "n/a", "n/a"] in [line.split() for line in printed.splitlines()]
    assert "it lacks large" in printed
    assert "it lacks large" in cli("rank", *stored, "--format", "latex").stderr
    done = cli("rank", *stored, "--systems", "best,poor", "--format", "json")
    assert len(json.loads(done.stdout)) == 6 and not done.stderr


@pytest.mark.slow
def test_the_table_for_a_paper_compiles(cli, stored, sample, tmp_path, missing):
    markdown = cli("rank", *stored, "--format", "markdown").stdout
    assert "| system | small | large | macro | 95% interval | rank |" in markdown
    assert "| best | **100.00** | **100.00** | **100.00** |" in markdown
    latex = cli("rank", *stored, "--format", "latex").stdout
    assert r"81.25\rlap{$^\dagger$} &" in latex and r"best & \textbf{100.00}" in latex
    gold = sample / "sample-ud-test.conllu"
    for name, tag in (("good", "ADJ"), ("bad", "NOUN")):
        (output := tmp_path / name).write_text(
            gold.read_text().replace(f"\t{tag}\t", "\tX\t").replace("\tNN\t", "\tN\t")
        )
        stagewise.import_predictions(sample, output, name=name, start="pos")
    flags = ["--metric", "UPOS,XPOS", "--display", "bad=B & Co", "--display", "sample-ud=S"]
    latex += (wide := cli("rank", sample, *flags, "--format", "latex").stdout)
    assert r"system & S UPOS & S XPOS \\" in wide and "\nB \\& Co & " in wide
    # Only their UPOS differs.
    assert wide.count("dagger") == 1 and wide.count("textbf") == 3
    assert "both be shown as best" in cli("rank", *stored, "--display", "poor=best").stderr
    if shutil.which("pdflatex") is None:
        missing("pdflatex is not installed")
    source = f"\\documentclass{{article}}\\begin{{document}}\n{latex}\\end{{document}}\n"
    (tmp_path / "table.tex").write_text(source)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "table.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_systems_are_picked_by_pattern_and_shared_options_go_to_the_title(cli, banks):
    store_tagger(banks[0], SystemName("a", {"n": "1", "x": "2"}), [])
    store_tagger(banks[0], SystemName("b", {"n": "1"}), range(20))
    store_tagger(banks[0], SystemName("c", {"n": "2"}), [])
    printed = cli("rank", banks[0], "--systems", "*[n=1*").stdout
    assert "\nUPOS F1 on test, from gold words, n=1\n" in printed
    assert "a[x=2] is better" in printed and "n=2" not in printed


def test_other_gold_inputs_are_never_averaged_in(banks):
    store_tagger(banks[0], "tagger", [])
    store_tagger(banks[1], "tagger", [], start="tokenization")
    frame = stagewise.rank(*banks)
    assert frame[["dataset", "gold_inputs"]].to_numpy().tolist() == [
        ["small", "tokenization"],
        ["large", ""],
    ]
    assert list(stagewise.rank(*banks, start="pos")["dataset"]) == ["small"]


@pytest.mark.slow
def test_one_name_is_one_way_of_training(banks):
    small, large = banks
    for bank in banks:
        stagewise.run(bank, MEMORISER, "pos")
    stagewise.run(small, MEMORISER, "pos", train_on=large)
    stagewise.run(small, MEMORISER, "pos", name="sampled")
    stagewise.run(large, MEMORISER, "pos", train_size=10, name="sampled")
    frame = stagewise.rank(*banks)
    # The model that `large` trained is plain Memoriser there, and counts under both names.
    assert set(macro(frame).index) == {"Memoriser", "Memoriser[train_on=large]"}
    moved = frame[frame["system"] == "Memoriser[train_on=large]"]
    assert list(moved["trained_on"][:2]) == ["large", "large"]
    assert "sampled trained on large (40 words)" in set(frame["system"])


@pytest.mark.slow
def test_other_settings_under_one_name_are_not_averaged_or_drawn(banks):
    for bank, tag in zip(banks, ("NOUN", "VERB"), strict=True):
        stagewise.run(bank, "testkit.staged_systems:Constant", options={"tag": tag}, name="mine")
    with pytest.warns(StagewiseWarning, match=r"small: mine is not ranked: .* settings \(tag\)"):
        assert list(stagewise.rank(*banks)["dataset"]) == ["large", "small"]
        assert {row["dataset"] for row in stagewise.plot("factor", banks, resamples=10).rows} == {
            "large"
        }
    assert list(macro(stagewise.rank(banks[0])).index) == ["mine"]


def test_each_treebank_may_have_its_own_file(banks, tmp_path):
    (adapter := tmp_path / "mine.py").write_text(WITH_A_FILE)
    for bank in banks:
        options = {"words": str(bank / "train.conllu")}
        stagewise.run(bank, f"{adapter}:Mine", options=options, name="mine")
    with pytest.warns(StagewiseWarning, match=r"mine differs .* in its settings \(words\)"):
        assert list(macro(stagewise.rank(*banks)).index) == ["mine"]


def test_bad_input_is_named(banks, tmp_path):
    small, large = banks
    store_tagger(small, "tagger", [])
    for data, choices, message in [
        ([], {}, "stored runs are: small"),
        ([small, "small"], {}, "count twice"),
        ([small, large], {}, r"no runs are stored for large \(test\)"),
        ([small], {"metric": "LAS"}, "no run of dependency"),
        ([small], {"systems": "tager"}, "Did you mean 'tagger'"),
        ([small], {"by": "upos"}, "go together"),
        ([small], {"by": "upos", "bucket": "ADJ"}, "small: unknown upos bucket"),
    ]:
        with pytest.raises(InputError, match=message):
            stagewise.rank(data, **choices)
    store_tagger(large, "tagger", [], dataset="macro")
    with pytest.raises(InputError, match="taken for the average"):
        stagewise.rank(small, "macro")


def estimate(system, score):
    return Estimate(system, "all", score, score, score, 1, np.nan, 100)


def test_a_system_never_ranks_behind_a_lower_score():
    scores = {"a": 90, "b": 89, "c": 88}
    differences = [
        Difference.of(estimate(a, scores[a]), estimate(b, scores[b]), (Variance(size, 100),))
        for a, b, size in (("a", "b", 0.01), ("a", "c", 9), ("b", "c", 9))
    ]
    assert ranks(scores, differences) == {"a": 1, "b": 1, "c": 1}
    assert ranks(scores, []) == dict.fromkeys(scores)


def test_a_beaten_system_is_not_bold_though_it_shares_the_first_rank(cli, banks):
    """`steady` makes the best one's mistakes and more; `other` makes its own, so its gap varies."""
    for name, wrong in (("best", range(30)), ("steady", range(39)), ("other", range(40, 80))):
        store_tagger(banks[1], name, wrong)
    rows = macro(stagewise.rank(banks[1]))
    assert rows["rank"].to_dict() == {"best": 1, "steady": 1, "other": 1}
    assert rows["beaten_by"].to_dict() == {"best": 0, "steady": 1, "other": 0}
    printed = cli("rank", banks[1], "--format", "markdown").stdout
    assert "**87.50**" in printed and "**87.81**" not in printed
    assert "steady is significantly worse than 1 of the systems" in printed


@pytest.mark.parametrize(("wins", "losses", "p"), [(6, 0, 2 / 64), (14, 6, 0.1153)])
def test_equal_gaps_on_whole_treebanks_give_the_sign_test(wins, losses, p):
    total, draws = MacroAverage(["a", "b"], 10_000, 0), np.random.default_rng(0).normal(size=10_000)
    for number, gap in enumerate([1] * wins + [-1] * losses):
        both = [estimate("a", gap), estimate("b", 0)]
        tested = Difference.of(*both, (Variance(1, 100), Variance(0, 0), Variance(0, 0)))
        total.add(str(number), Statistics([], both, [tested], {"a": draws, "b": draws * 0}))
    (pair,) = total.pairs()
    assert (pair.wins, pair.losses) == (wins, losses)
    assert pair.p_treebanks == pytest.approx(p, rel=0.08)
    # Every treebank had the same draws, and they must add up as independent ones do.
    margin = pytest.approx(1.96 / (wins + losses) ** 0.5, rel=0.08)
    assert pair.difference.a.ci_high == margin
    assert pair.difference.ci_high - pair.difference.delta == margin


@pytest.mark.parametrize(("spread", "is_sure"), [(0.1, True), (3, False)])
def test_the_macro_average_counts_the_seeds(spread, is_sure):
    total = MacroAverage(["a", "b"], 1, 0)
    a, b = (Estimate(name, "all", x, x, x, 3, spread, 100) for name, x in (("a", 82), ("b", 80)))
    tested = Difference.of(a, b, (Variance(0.1, 100), a.seed_variance, b.seed_variance))
    for treebank in "xyz":
        total.add(treebank, Statistics([], [a, b], [tested], dict.fromkeys("ab", np.zeros(1))))
    assert (total.pairs()[0].difference.winner is not None) == is_sure


@pytest.mark.parametrize(("training", "is_sure"), [(["x", "y", "z"], True), (["x"] * 3, False)])
def test_one_lucky_model_on_three_treebanks_counts_once(training, is_sure):
    total = MacroAverage(["a", "b"], 1, 0)
    a, b = (Estimate(name, "all", x, x, x, 3, 0.8, 100) for name, x in (("a", 82), ("b", 80)))
    tested = Difference.of(a, b, (Variance(0.01, 100), a.seed_variance, b.seed_variance))
    for treebank, train_hash in zip("xyz", training, strict=True):
        found = Statistics([], [a, b], [tested], dict.fromkeys("ab", np.zeros(1)))
        total.add(treebank, found, dict.fromkeys("ab", train_hash))
    assert (total.pairs()[0].difference.winner is not None) == is_sure
