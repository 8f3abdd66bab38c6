"""The trainer's process: a pickled `Training` on standard input, the model on standard output."""

import pickle
import sys

from ufal import udpipe

from stagewise import Stage
from stagewise_adapters.udpipe.preparation import Training
from stagewise_adapters.udpipe.sentences import to_native
from stagewise_adapters.udpipe.training import REFUSED

_COMPONENTS = ({Stage.TOKENIZATION}, {Stage.POS, Stage.LEMMA}, {Stage.DEPENDENCY})


def main() -> None:
    training: Training = pickle.load(sys.stdin.buffer)
    options = ";".join(
        f"{name}={int(value) if isinstance(value, bool) else value}"
        for name, value in training.options.items()
    )
    train, dev = udpipe.Sentences(), udpipe.Sentences()
    for native, sentences in ((train, training.train), (dev, training.dev)):
        for sentence in sentences:
            native.push_back(to_native(sentence, training.layers))
    components = [options if training.stage in stages else "none" for stages in _COMPONENTS]
    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train("morphodita_parsito", train, dev, *components, error)
    # A failure raises nothing.
    if error.occurred() or not model:
        print("\n" + " ".join(error.message.split()), file=sys.stderr)
        sys.exit(REFUSED)
    sys.stdout.buffer.write(model)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
