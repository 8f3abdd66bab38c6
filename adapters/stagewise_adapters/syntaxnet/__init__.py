"""A reimplementation of SyntaxNet (Andor et al. 2016): segmenter, tagger and parser."""

from stagewise_adapters.syntaxnet.system import SyntaxNet

__all__ = ["SyntaxNet"]
