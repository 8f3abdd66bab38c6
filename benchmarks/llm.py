"""A language model on a sample of UD_English-EWT: python benchmarks/llm.py ADDRESS MODEL

Each stage gets gold input. The answers and the runs are kept in STAGEWISE_HOME.
"""

import argparse

import stagewise
from common import data_folder
from stagewise.registry.spec import parse_pairs

METRICS = {"pos": ["UPOS"], "lemma": ["Lemmas"], "dependency": ["UAS", "LAS"]}
COUNTS = ("answers", "malformed_answers", "prompt_tokens", "completion_tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("model")
    parser.add_argument("--limit", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    options = {"address": arguments.address, "model_name": arguments.model}
    options |= parse_pairs(arguments.set)
    data = data_folder() / "UD_English-EWT"
    lines = ["| Stage | Scores | Answers | Malformed | Prompt tokens | Completion tokens |"]
    lines.append("|---|---|--:|--:|--:|--:|")
    for stage, metrics in METRICS.items():
        own = {"tags": "upos"} if stage == "pos" else {}
        results = stagewise.run(data, "llm", stage, options=own | options, limit=arguments.limit)
        unsliced = results.query("factor == 'all' and base == 'token' and labels == 'main'")
        rows = {row["metric"]: row for row in unsliced.to_dict("records")}
        first = rows[metrics[0]]
        scores = ", ".join(f"{metric} {rows[metric]['f1']:.2f}" for metric in metrics)
        counts = ("unknown" if first[name] is None else f"{first[name]:,}" for name in COUNTS)
        lines.append(f"| {' | '.join([stage, scores, *counts])} |")
    print(
        f"{arguments.model} on {first['dataset']}, {first['gold_total']:,} words", *lines, sep="\n"
    )


if __name__ == "__main__":
    main()
