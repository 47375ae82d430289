import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
HOMES = {
    "conformance": "opconform",
    **{name: f"opconform/{name}" for name in ("adapters", "reference", "reports", "specs")},
}


def test_the_wheel_holds_every_file_and_only_under_opconform(tmp_path):
    source = tmp_path / "source"
    for folder in HOMES:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        f"{home}/{path.relative_to(source / folder)}"
        for folder, home in HOMES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
