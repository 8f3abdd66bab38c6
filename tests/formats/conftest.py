import pytest

from stagewise import read_document


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        path = tmp_path / "f.conllu"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_document(path, **options)

    return read
