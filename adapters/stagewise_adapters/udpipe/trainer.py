"""The trainer's process: a pickled `Training` on standard input, the model on standard output."""

import ctypes
import os
import pickle
import signal
import sys

from ufal import udpipe

from stagewise import Stage
from stagewise_adapters.udpipe.preparation import Training
from stagewise_adapters.udpipe.sentences import to_native
from stagewise_adapters.udpipe.training import REFUSED

_PR_SET_PDEATHSIG = 1
_COMPONENTS = ({Stage.TOKENIZATION}, {Stage.POS, Stage.LEMMA}, {Stage.DEPENDENCY})


def die_with(parent: int) -> None:
    """No Python runs while UDPipe trains, so the kernel has to end this process."""
    # On Ctrl-C the parent kills it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    elif hasattr(signal, "SIGPIPE"):
        # It then ends when it next reports progress to nobody.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if os.name == "posix" and os.getppid() != parent:
        sys.exit("the parent process has gone")


def main() -> None:
    die_with(int(sys.argv[1]))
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
