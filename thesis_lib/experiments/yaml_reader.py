"""YAML as people mean it. PyYAML's defaults would misread or drop some settings silently."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, value) in enumerate(node.value):
            line = key.start_mark.line + 1
            if key.value in keys[:index]:
                raise ValueError(f"line {line} repeats the key {key.value!r}")
            if node.flow_style and value.value == "" and re.search(r"[:=]", str(key.value)):
                raise ValueError(f"line {line}: write {key.value!r} as `key: value`, with a space")
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """As in YAML 1.2, 010 is ten and 4:00:00 is a string."""
        if ":" in node.value:
            return node.value
        digits = node.value.replace("_", "")
        return int(digits) if re.fullmatch(r"[-+]?\d+", digits) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^[-+]?\d+$"), list("-+0"))
# YAML 1.1 reads 1e-3 as a string.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def read_yaml(path: Path) -> Any:
    return parse_yaml(path.read_bytes())
