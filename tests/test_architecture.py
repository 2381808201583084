import ast
import subprocess
import sys
from graphlib import TopologicalSorter

from thesis_lib.experiments.provenance import PACKAGE, ROOT

# A package may import its own layer and those before it.
LAYERS = [
    "core",
    "protocols",
    "nn envs goal_spaces rewards learners selectors representation",
    "config",
    "engine",
    "experiments",
    "runs api pipeline profiles checks analysis callbacks video wrapper reference",
    "commands cli __init__ __main__",
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")
}


def list_imports(module):
    nodes = ast.walk(ast.parse(MODULES[module].read_bytes()))
    sources = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    names = {name for n in sources for a in n.names for name in (n.module, f"{n.module}.{a.name}")}
    return names & MODULES.keys()


def get_layer(module):
    return next(k for k, names in enumerate(LAYERS) if module.split(".")[1] in names.split())


def test_imports_have_no_cycle_and_point_one_way():
    graph = {module: list_imports(module) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)
    assert not [(a, b) for a in graph for b in graph[a] if get_layer(b) > get_layer(a)]


def test_reading_results_imports_neither_torch_nor_mujoco():
    code = (
        "import sys, gymnasium, thesis_lib as tl; gymnasium.spec('thesis_lib/AntMaze-v0');"
        "tl.load('data/runs/coverage').curves;"
        "assert not {'torch', 'mujoco', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
