import random

from stagewise_adapters.transformer.sure_breaks import cut_at_sure_breaks, learn_sure_breaks


def test_only_shapes_that_nearly_always_end_a_sentence_are_sure():
    texts = ["We met Mr. Smith there. ", "It was fine, thanks! "] * 20 + ["Why though? ", "So. "]
    sure = learn_sure_breaks(texts)
    assert sure == ["aaaa! A", "aaaa. A"]
    assert cut_at_sure_breaks("Ask Dr. Jones today. Really? She knows! Go. ", sure) == [
        "Ask Dr. Jones today. ",
        "Really? She knows! ",
        "Go. ",
    ]
    assert learn_sure_breaks([*texts, "She wept. Then she left. " * 2]) == ["aaaa! A"]


def test_a_script_without_spaces_is_cut_but_not_before_a_closing_quote():
    sure = learn_sure_breaks(["我们今天走。", "他说「你们明天来。」"] * 20)
    assert cut_at_sure_breaks("猫在家里睡觉。狗说「我也想要睡。」", sure) == [
        "猫在家里睡觉。",
        "狗说「我也想要睡。」",
    ]


def test_cutting_loses_nothing_and_leaves_no_part_empty():
    rng = random.Random(0)
    for _ in range(10):
        texts = ["".join(rng.choices("aA.", k=2)) + " " * rng.randint(0, 1) for _ in range(300)]
        sure = learn_sure_breaks(texts * 17)
        parts = cut_at_sure_breaks("".join(texts), sure)
        assert "".join(parts) == "".join(texts)
        assert len(parts) > 1 and not any(part[:1] in " " for part in parts)
