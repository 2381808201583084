"""The MuJoCo tasks of section 4.3.3, as Gymnasium goal environments; see docs/robots.md."""

from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from typing import Any

# Its import registers the stock tasks, and prints a notice about others into every notebook.
with redirect_stderr(StringIO()):
    from gymnasium_robotics.utils import mujoco_utils


def _get_joint_field(field: str, model: Any, data: Any, name: str) -> Any:
    return getattr(data.joint(name), field).copy()


def _set_joint_field(field: str, model: Any, data: Any, name: str, value: Any) -> None:
    getattr(data.joint(name), field)[:] = value


# In gymnasium-robotics 1.4.2 these four helpers compare an enum with a NumPy integer, and that
# assertion fails on MuJoCo 4.2.
for _field in ("qpos", "qvel"):
    setattr(mujoco_utils, f"get_joint_{_field}", partial(_get_joint_field, _field))
    setattr(mujoco_utils, f"set_joint_{_field}", partial(_set_joint_field, _field))
