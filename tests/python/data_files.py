"""Programs and files that the tests of the command's data share."""

import json
from pathlib import Path

import numpy as np

SUBTRACT = """HloModule m, input_output_alias={ {}: (0, {}, may-alias) }
ENTRY e {
  x.1 = f32[2,3] parameter(0)
  y.1 = f32[2,3] parameter(1)
  ROOT r = f32[2,3] subtract(x.1, y.1)
}"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = np.ones((2, 3), np.float32)


def write_identity(shapes, names=None):
    """A program that returns its parameters."""
    lines = [f"p{i} = {shape} parameter({i})" for i, shape in enumerate(shapes)]
    for i, name in enumerate(names or []):
        lines[i] += f', metadata={{op_name="{name}"}}'
    operands = ", ".join(f"p{i}" for i in range(len(shapes)))
    lines.append(f"r = ({', '.join(shapes)}) tuple({operands})")
    Path("p.hlo").write_text("\n".join(["ENTRY e {", *lines, "}"]), encoding="utf-8")


def raw_safetensors(header, data=b"", padding=0):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    text += b" " * (-len(text) % 8 + padding)
    return len(text).to_bytes(8, "little") + text + data


def entry(begin, end, shape=(2, 3), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
