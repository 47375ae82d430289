"""The two releases of Arm NN that `make test-all` has, as they are typed after -b."""

from pathlib import Path

UNPACKED_PYTHON = Path(__file__).parents[2] / ".venv-armnn" / "bin" / "python"
ARMNN_20_08 = "armnn"
ARMNN_23_08 = f'armnn:python="{UNPACKED_PYTHON}"'
