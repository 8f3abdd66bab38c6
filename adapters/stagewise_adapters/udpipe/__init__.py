"""UDPipe 1, through `ufal.udpipe`: a tokenizer, a tagger, a lemmatizer and a parser."""

from stagewise_adapters.udpipe.system import UDPipe

__all__ = ["UDPipe"]
