# docker-compose up -d
# docker-compose exec app python experiment.py /data udpipe dependency
#
# docs/docker.md describes the variables and the profiles: gpu, serve, dask and dask-gpu.
# Compose 1.29 must be able to read this file too.

x-stagewise: &stagewise
  build: .
  init: true
  # The owner of the files that commands write in this folder.
  user: ${STAGEWISE_USER:-1000:1000}
  environment:
    STAGEWISE_DATABASE_URL: postgresql://stagewise@db:5432/stagewise
    # Outside the URL, a password may hold any character.
    PGPASSWORD: ${STAGEWISE_DB_PASSWORD:-stagewise}
  volumes:
    # The working folder. Docker would create a new one as root, but this one is the user's.
    - .:/app
    - models:/var/lib/stagewise
    - type: bind
      source: ${STAGEWISE_DATA:-./examples/sample}
      target: /data
      read_only: true
  depends_on:
    db:
      condition: service_healthy

x-cuda: &cuda
  build:
    context: .
    args:
      TORCH_INDEX: ${STAGEWISE_CUDA_INDEX:-}
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  app: *stagewise

  db:
    image: postgres:15
    environment:
      POSTGRES_USER: stagewise
      POSTGRES_PASSWORD: ${STAGEWISE_DB_PASSWORD:-stagewise}
    # Parallel queries need more shared memory than Docker's 64 MB.
    shm_size: 256mb
    ports:
      - 127.0.0.1:${STAGEWISE_DB_PORT:-15432}:5432
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stagewise]
      interval: 2s
      timeout: 5s
      retries: 30

  app-gpu:
    <<: [*cuda, *stagewise]
    profiles: [gpu]

  # It needs no database. Inside the container it must listen on every interface.
  server:
    build: .
    init: true
    profiles: [serve]
    user: ${STAGEWISE_USER:-1000:1000}
    command: [stagewise, serve, "${STAGEWISE_PIPELINE:-pipeline.toml}", --host=0.0.0.0]
    volumes:
      - .:/app
      - models:/var/lib/stagewise
    ports:
      - 127.0.0.1:${STAGEWISE_SERVE_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/health")
      interval: 10s
      timeout: 5s
      start_period: 10m
    # Time to finish the requests in hand.
    stop_grace_period: 2m

  # It runs whatever code it is sent, so it publishes no port.
  scheduler:
    build: .
    init: true
    profiles: [dask, dask-gpu]
    command: dask scheduler --host scheduler --port 8786 --no-dashboard

  # Workers in one container know of each other, and so can share out the cores.
  worker:
    <<: *stagewise
    profiles: [dask, dask-gpu]
    command: >-
      dask worker tcp://scheduler:8786 --nworkers ${STAGEWISE_WORKERS:-2}
      --nthreads 1 --memory-limit 0 --no-dashboard

  worker-gpu:
    <<: [*cuda, *stagewise]
    profiles: [dask-gpu]
    command: >-
      dask worker tcp://scheduler:8786 --resources GPU=1
      --nthreads 1 --memory-limit 0 --no-dashboard

volumes:
  database:
  models:
