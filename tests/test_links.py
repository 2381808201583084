"""Every link in the notebooks and the docs resolves on the server that `make lab` starts."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.error import URLError
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest

from thesis_lib.experiments.provenance import ROOT

TIMEOUT_SECONDS = 120
LINK = re.compile(r'(?:\]\(|href="|src=")(?!https?:)([^)"\s]+)')
PAGES = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("docs/*.md"), *ROOT.glob("*.md")]


@pytest.fixture(scope="module")
def request_path(tmp_path_factory):
    """Return a function that requests a path from the server."""
    options = {"cwd": ROOT, "text": True, "env": os.environ | {"MAKEFLAGS": ""}}
    recipe = subprocess.check_output(["make", "--dry-run", "lab"], **options)
    arguments = shlex.split(re.search(r"jupyter lab (.*)", recipe.replace("\\\n", ""))[1])
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    arguments += [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    options["env"] |= {"JUPYTER_TOKEN": "test", "HOME": str(tmp_path_factory.mktemp("home"))}
    opener = build_opener(ProxyHandler({}))
    opener.addheaders = [("Authorization", "token test")]

    def request(path):
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=TIMEOUT_SECONDS) as response:
            return response

    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *arguments], **options) as server:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while time.monotonic() < deadline and server.poll() is None:
                with suppress(URLError):
                    request("/api")
                    break
                time.sleep(0.2)
            yield request
        finally:
            server.terminate()


def read_markdown(path):
    """Return a page's text, or a notebook's Markdown cells and outputs, without code blocks."""
    if path.suffix != ".ipynb":
        return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))
    cells = nbformat.read(path, 4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    return "\n".join(texts + [data.get("text/markdown", "") for data in outputs])


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", read_markdown(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_server_opens_at_the_start_notebook(request_path):
    assert request_path("/").url.rstrip("?").endswith("/lab/tree/notebooks/start.ipynb")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_every_link_resolves(request_path, page):
    for link in {page.name, *LINK.findall(read_markdown(page))}:
        path, _, anchor = urljoin(f"/api/contents/{page.relative_to(ROOT)}", link).partition("#")
        assert request_path(f"{path}?content=0").status == 200, link
        if anchor:
            assert anchor in list_anchors(ROOT / path.removeprefix("/api/contents/")), link


def test_the_start_notebook_links_to_every_other_one():
    links = set(LINK.findall(read_markdown(ROOT / "notebooks/start.ipynb")))
    names = {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    assert names - links == {"start.ipynb", "train.ipynb"}
