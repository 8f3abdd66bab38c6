"""A data set in a format of its own: one sentence a line, each word written as word/TAG."""

from importlib.resources import files

from stagewise import Dataset, Document, Sentence


class Harbour(Dataset):
    """Invented, model-labelled sentences about a harbour."""

    name = "harbour"
    splits = ("train", "test")

    def read(self, split: str) -> Document:
        text = files("stagewise_example").joinpath(f"{split}.txt").read_text(encoding="utf-8")
        sentences = []
        for line in text.splitlines():
            forms, tags = zip(*(word.rsplit("/", 1) for word in line.split()), strict=True)
            sentences.append(Sentence(forms, upos=tags))
        return Document(sentences)
