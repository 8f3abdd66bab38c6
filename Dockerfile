# The full image has the compilers that a dependency without a wheel needs.
FROM python:3.11-bookworm AS build
ENV PATH=/opt/stagewise/bin:$PATH PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/stagewise
WORKDIR /source
COPY constraints.txt ./

# PyPI's torch for Linux is the CUDA build, of several gigabytes. This index has the CPU build,
# but not every pinned version of torch's dependencies: the next step installs those.
# An empty value takes pip's usual index.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install -c constraints.txt --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch

COPY pyproject.toml README.md ./
COPY platform platform
COPY adapters adapters
COPY migrations migrations
RUN pip install -c constraints.txt ".[all]"


FROM python:3.11-slim-bookworm
ENV PATH=/opt/stagewise/bin:$PATH STAGEWISE_HOME=/var/lib/stagewise
ENV HF_HOME=$STAGEWISE_HOME/cache/huggingface
COPY --from=build /opt/stagewise /opt/stagewise

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --user-group --create-home stagewise
RUN install -d -o 1000 -g 1000 /app "$STAGEWISE_HOME"
WORKDIR /app
COPY experiment.py ./
COPY examples examples
USER 1000

# The container waits for `docker-compose exec`.
CMD ["sleep", "infinity"]
