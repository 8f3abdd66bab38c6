"""The `llm` system: one question for each sentence, and an account of the answers."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from stagewise import Document, InputError, NLPSystem, Stage, read_lines, warn
from stagewise_adapters.llm.asking import Asker, Question
from stagewise_adapters.llm.cache import Answer
from stagewise_adapters.llm.guide import FILE, Guide
from stagewise_adapters.llm.lines import Malformed
from stagewise_adapters.llm.prompts import DEFAULT_PROMPT, instructions, opening
from stagewise_adapters.llm.settings import ChatSettings, TaggerSettings
from stagewise_adapters.llm.tasks import READS, task_for

# What an answer may take besides its table.
_SPARE_TOKENS = 32


class LanguageModel(NLPSystem):
    """A language model behind an OpenAI-compatible address.

    Examples are drawn from training sentences of 5 to 25 words while those last. A line of an
    answer is `2 hunt VERB VBP Tense=Pres` for `pos`, `1 Owls owl` for `lemma`, `1 Owls 2 nsubj` for
    `dependency`, `2 hunt hunt.01` for `predicate`, `2 1 Owls ARG0` for `srl` and `1 Ada B-PER` for
    `ner`. An unknown label is only wrong, but features that are not `Name=Value` are malformed,
    unless training has such. Without examples, the types of entity are PER, ORG and LOC.

    The instructions, the examples, the address and `model_name` identify a run. A wrong key or
    model, a spent quota, or five questions of which none fits the context, stops it, and the
    answers so far are kept. A higher `max_tokens` asks again only for answers that were cut off.

    Code fences, Markdown tables, remarks, drafts and reasoning in an answer are forgiven. In a
    `prompt` of your own, `{task}`, `{format}` and `{labels}` are filled in. The speed comes from
    the time that each answer first took, and is unknown if `concurrency` differed or a question was
    rejected. These cases are tested against imitations of the servers:

    - Without `max_tokens`, an answer that outgrows a limit fitted to the sentence, and is not a
      loop, is asked for again with 16,384 tokens. Once that helps, later questions start there. The
      cut answer's tokens and time are not counted.
    - If the context has no room for the limit, the question is sent without one.
    - If the server takes no system message, the instructions open the first user message. If it
      takes no `seed`, that is left out.
    - An answer that the server aborts is tried again, and never kept.
    - If the server drops examples to fit its context, as Ollama does, the run stops. To tell, the
      longest question so far is sent once more, for 16 tokens, with its first example shortened:
      `prompt_tokens` must then fall.
    - The run also stops if there are five or more questions, and all are filtered.
    """

    version = "2"
    stages = tuple(READS)
    settings_classes = dict.fromkeys(READS, ChatSettings) | {Stage.POS: TaggerSettings}
    cpu_only = True
    times_itself = True
    runs_elsewhere = True

    def privacy_notice(self, stage: Stage) -> str | None:
        examples = " and examples from the training split" if self.trains(stage) else ""
        return self._settings(stage).notice("llm", f"the text{examples}")

    def choose_model(self, model: Path) -> None:
        if not (model / FILE).is_file():
            raise InputError(
                f"{model} is no folder of examples. To name the server's model, "
                f"use --set model_name={model}"
            )

    def trains(self, stage: Stage) -> bool:
        return self._settings(stage).examples > 0

    def reads(self, stage: Stage) -> Collection[Stage]:
        return (Stage.TOKENIZATION, *READS[stage])

    def requires(self, stage: Stage) -> Collection[str]:
        return ("senses",) if stage is Stage.SRL else ()

    def model_identity(self, stage: Stage, model: Path | None) -> str:
        """The instructions as they are sent. The examples are in the model's hash."""
        if model is None and self.trains(stage):
            return self._prompt(stage)
        return instructions(self._prompt(stage), stage, self._guide(stage, model))

    def train(self, stage: Stage, train: Document, dev: Document | None, folder: Path) -> None:
        count = self._settings(stage).examples
        Guide.learn(stage, self._layers(stage), train, count, self.seed).save(folder)

    def load(self, stage: Stage, model: Path | None) -> None:
        guide = self._guide(stage, model)
        messages = opening(self._prompt(stage), stage, guide)
        self._task = task_for(stage, guide.layers, guide.labels)
        settings = self._settings(stage)
        if settings.cache is None:
            settings = replace(settings, cache=self.may_keep_text)
        self._asker = Asker(settings, messages, self.seed, self.progress, self.stale_before)

    def predict(self, stage: Stage, document: Document) -> Document:
        task, settings = self._task, self._settings(stage)
        results = list(map(task.unasked, document))
        questions = {
            index: Question(task.question(sentence), _SPARE_TOKENS + task.token_allowance(sentence))
            for index, sentence in enumerate(document)
            if results[index] is None
        }
        distinct = list(dict.fromkeys(questions.values()))
        found = dict(zip(distinct, self._asker.ask(distinct), strict=True))
        faults = defaultdict(list)
        for index, question in questions.items():
            reply = found[question][0].reply
            try:
                if reply.fault:
                    raise Malformed(reply.fault)
                results[index] = task.read(document[index], reply.text)
            except Malformed as fault:
                results[index] = task.failed(document[index])
                faults[str(fault)].append(index + 1)
        self._report_faults(stage, faults, len(questions))
        self.count("cached_answers", sum(found[question][1] for question in questions.values()))
        answers = [answer for answer, _ in found.values()]
        self._count_tokens(answers)
        self._report_time(stage, [found[question][0] for question in questions.values()])
        _check_model(settings.model_name or "", answers)
        return Document(filter(None, results))

    def _report_faults(self, stage: Stage, faults: Mapping[str, list[int]], total: int) -> None:
        """Counts the malformed answers, and warns. `faults` lists the sentences with each fault."""
        malformed = sum(map(len, faults.values()))
        self.count("answers", total)
        self.count("malformed_answers", malformed)
        if malformed:
            kinds = sorted(faults.items(), key=lambda kind: -len(kind[1]))
            listed = (f"{fault}: {len(ns):,}, first in sentence {ns[0]}" for fault, ns in kinds)
            warn(
                f"{malformed:,} of llm's {total:,} answers for {stage} are malformed, and count as "
                f"wrong throughout ({'; '.join(listed)})"
            )

    def _count_tokens(self, answers: Sequence[Answer]) -> None:
        """Counts the tokens of cached answers too, and those of a repeated sentence once."""
        for name in ("prompt_tokens", "completion_tokens"):
            amounts = [getattr(answer.reply, name) for answer in answers]
            self.count(name, None if None in amounts else sum(amounts))

    def _report_time(self, stage: Stage, answers: Sequence[Answer]) -> None:
        """Each sentence costs the time that its answer once took, so the cache adds no speed."""
        concurrency = self._settings(stage).concurrency
        if any(answer.seconds is None for answer in answers):
            warn(f"llm has no speed for {stage}, since the server rejected some questions")
        elif any(answer.concurrency != concurrency for answer in answers):
            warn(f"llm has no speed for {stage}: some answers were timed at another concurrency")
        elif answers:
            self.took(sum(answer.seconds or 0 for answer in answers))

    def _settings(self, stage: Stage) -> ChatSettings:
        settings: ChatSettings = self.settings(stage)
        return settings

    def _layers(self, stage: Stage) -> list[str]:
        wanted = self.settings(stage).tags if stage is Stage.POS else stage.layers
        return [layer for layer in stage.layers if layer in wanted and layer != "deps"]

    def _guide(self, stage: Stage, model: Path | None) -> Guide:
        if model is not None and self.trains(stage):
            return Guide.load(model)
        return Guide.universal(self._layers(stage))

    def _prompt(self, stage: Stage) -> str:
        if (file := self._settings(stage).prompt) is None:
            return DEFAULT_PROMPT
        if not (prompt := "\n".join(read_lines(Path(file).expanduser()))).strip():
            raise InputError(f"{file}: the prompt is empty")
        return prompt


def _check_model(asked: str, answers: Sequence[Answer]) -> None:
    """A server with one model may answer to any name, and an alias may move to a newer model."""
    served = sorted({answer.reply.model for answer in answers if answer.reply.model})
    if len(served) > 1 or any(asked.casefold() not in name.casefold() for name in served):
        warn(f"llm asked for {asked}, but the answers came from {' and '.join(served):.300}")
