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
# Only with this flag does a virtual environment see what is installed in the user's home.
RUN python -m venv --system-site-packages --without-pip /opt/stagewise


FROM python:3.11-slim-bookworm
# On a GPU, torch runs some ordinary operations through Triton, which compiles C at run time.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/stagewise /opt/stagewise

# The home is the volume, so caches and whatever pip installs outlive the container.
# USER names the user to libraries, since the id that Compose is given may be unknown here.
ENV STAGEWISE_HOME=/var/lib/stagewise
ENV HOME=$STAGEWISE_HOME HF_HOME=$STAGEWISE_HOME/cache/huggingface PIP_USER=1 USER=stagewise
ENV PATH=/opt/stagewise/bin:$PATH:$HOME/.local/bin

RUN useradd --uid 1000 --user-group --no-create-home --home-dir "$HOME" stagewise
# A new volume takes its mode from the folder that it is mounted on, and any id must write there.
RUN install -d -o 1000 -g 1000 -m 1777 /app "$HOME"
WORKDIR /app
COPY experiment.py ./
COPY examples examples
USER 1000

# The container waits for `docker-compose exec`.
CMD ["sleep", "infinity"]
