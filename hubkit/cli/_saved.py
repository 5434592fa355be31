"""A saved comparison that also says how the command line made and showed it."""

import json
from pathlib import Path
from typing import Any

from hubkit._core import PathLike, atomic_write
from hubkit.evaluation import Comparison


def save_run(result: Comparison, command: str, options: dict[str, Any], path: PathLike) -> None:
    """Write what `Comparison.save` does, and one more key, which `Comparison.load` ignores."""
    document = json.loads(result.to_json())
    document["invocation"] = {"command": command, "report": options}
    with atomic_write(path) as stream:
        stream.write(f"{json.dumps(document)}\n".encode())


def load_run(path: PathLike) -> tuple[Comparison, str, dict[str, Any]]:
    """Return the comparison, and the command and report options if it has any."""
    result = Comparison.load(path)
    match json.loads(Path(path).expanduser().read_bytes()).get("invocation"):
        case {"command": str(command), "report": dict(options)}:
            return result, command, options
    return result, "", {}
