"""How large input may be. Each limit is far above real use, and bounds time and memory."""

MEGABYTE = 1 << 20

LINE_BYTES = 4 * MEGABYTE
SENTENCE_WORDS = 100_000
SENTENCE_BYTES = 16 * MEGABYTE
FILE_BYTES = 1024 * MEGABYTE

# How much is read at a time. Even tripled by decoding, it must stay under LINE_BYTES.
CHUNK_BYTES = MEGABYTE


def megabytes(size: int) -> str:
    return f"{size / MEGABYTE:,.0f} MB"
