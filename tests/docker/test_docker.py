"""No Docker engine is needed: Compose itself resolves the file, and the tests read its answer."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
RUNNERS = ("app", "app-gpu", "worker", "worker-gpu")


@pytest.fixture(scope="module")
def compose(missing):
    program = shutil.which("docker-compose") or missing("docker-compose is not on PATH")
    ours = ("STAGEWISE_", "COMPOSE_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}

    def services(*profiles, **variables):
        command = [program, "--env-file", os.devnull, *(f"--profile={p}" for p in profiles)]
        command += ["--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
        done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]

    return services


@pytest.fixture(scope="module")
def services(compose):
    return compose("gpu", "dask", "dask-gpu")


def mounts(service):
    return {volume["target"]: volume["source"] for volume in service["volumes"]}


@pytest.mark.parametrize(
    ("profiles", "added"),
    [
        ([], set()),
        (["gpu"], {"app-gpu"}),
        (["dask"], {"scheduler", "worker"}),
        (["dask-gpu"], {"scheduler", "worker", "worker-gpu"}),
    ],
)
def test_each_profile_is_valid(compose, profiles, added):
    assert set(compose(*profiles)) == {"app", "db"} | added


def test_only_the_database_publishes_a_port_and_on_loopback(services):
    ports = [(name, port["host_ip"]) for name, s in services.items() for port in s.get("ports", ())]
    assert ports == [("db", "127.0.0.1")]


def test_the_database_persists_and_is_healthy_before_anything_runs(services):
    assert mounts(services["db"]) == {"/var/lib/postgresql/data": "database"}
    assert "pg_isready" in services["db"]["healthcheck"]["test"]
    for name in RUNNERS:
        assert services[name]["depends_on"]["db"]["condition"] == "service_healthy"


@pytest.mark.parametrize("name", RUNNERS)
def test_models_data_and_database_are_shared(services, sample, name):
    home = re.search(r"STAGEWISE_HOME=(\S+)", DOCKERFILE)[1]
    assert mounts(services[name]) == {home: "models", "/data": str(sample)}
    url = services[name]["environment"]["STAGEWISE_DATABASE_URL"]
    assert url == "postgresql://stagewise@db:5432/stagewise"


def test_the_user_chooses_the_data_and_the_password(compose, tmp_path):
    chosen = compose(STAGEWISE_DATA=str(tmp_path), STAGEWISE_DB_PASSWORD="p@ss/%word")
    assert mounts(chosen["app"])["/data"] == str(tmp_path)
    assert chosen["app"]["environment"]["PGPASSWORD"] == "p@ss/%word"
    assert chosen["db"]["environment"]["POSTGRES_PASSWORD"] == "p@ss/%word"


def test_only_gpu_services_have_cuda_torch_and_a_device(services):
    assert re.search(r"ARG TORCH_INDEX=\S+/cpu\n", DOCKERFILE)
    cuda = {name for name, s in services.items() if "args" in s.get("build", {})}
    assert cuda == {name for name, s in services.items() if "deploy" in s}
    assert cuda == {"app-gpu", "worker-gpu"}
    for name in cuda:
        assert "cpu" not in services[name]["build"]["args"]["TORCH_INDEX"]
        [device] = services[name]["deploy"]["resources"]["reservations"]["devices"]
        assert device["capabilities"] == ["gpu"]


@pytest.mark.parametrize(("name", "resources"), [("worker", None), ("worker-gpu", "GPU=1")])
def test_dask_accepts_the_workers_commands(services, name, resources):
    from distributed.cli import dask_scheduler, dask_worker

    scheduler = dask_scheduler.main.make_context("", services["scheduler"]["command"][2:]).params
    worker = dask_worker.main.make_context("", services[name]["command"][2:]).params
    assert worker["scheduler"] == f"tcp://{scheduler['host']}:{scheduler['port']}"
    assert worker["resources"] == resources


def test_nothing_runs_as_root(services):
    last_stage = DOCKERFILE.rpartition("\nFROM ")[2]
    assert re.findall(r"^USER (.*)", last_stage, re.MULTILINE) == ["1000"]
    assert not any("user" in service for service in services.values())


def test_the_build_context_is_exactly_what_is_copied():
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    copied = set(" ".join(copies).split())
    ignored = (ROOT / ".dockerignore").read_text()
    assert copied == set(re.findall(r"^!(.*)", ignored, re.MULTILINE))
    assert {name for name in copied if not (ROOT / name).exists()} == set()
