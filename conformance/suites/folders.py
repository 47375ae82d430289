"""Searches a folder for specs and ONNX tests, and says what it passes over."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from opconform.model.errors import Fault
from opconform.spec.source_text import looks_like_spec
from opconform.suites.onnx_data_sets import DataSet, own_data_sets, shared_data_sets

MODEL_NAME = "model.onnx"
SETTINGS_NAME = "data.json"
# A spec beside a model stands for it: it says what ONNX's layout can't.
SIDECAR_NAME = "opconform.yaml"
NODE_NAME = "node.pb"
_ONNX_1_0_NAMES = ("model.pb", NODE_NAME)
_YAML_SUFFIXES = (".yaml", ".yml")
# What reports and reproducers write.
_OWN_NAMES = ("results.json", "program.json")
_SHOWN = 3


@dataclass(frozen=True)
class SpecFile:
    path: Path
    prefix: str  # of its ids


@dataclass(frozen=True)
class OnnxTest:
    path: Path  # the model, or the folder if `problem` is that it has no one model
    id: str
    data_sets: list[DataSet] = field(default_factory=list)
    problem: str = ""
    folder: Path | None = None  # that holds its settings, if the model lies elsewhere


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" or path.name in _ONNX_1_0_NAMES


def named_test(model: Path, test_id: str | None) -> SpecFile | OnnxTest:
    """For a model that is named by itself. Raises OSError."""
    folder, names = model.parent, os.listdir(model.parent)
    data_sets = shared_data_sets(folder, names)
    if not data_sets and (own := own_data_sets(model, names)):
        return OnnxTest(model, test_id or model.stem, own)
    test_id = test_id or model.resolve().parent.name
    if SIDECAR_NAME in names and (model.name == MODEL_NAME or MODEL_NAME not in names):
        return SpecFile(folder / SIDECAR_NAME, test_id)
    return OnnxTest(model, test_id, data_sets)


class Search:
    """Hidden files and folders are passed over without a word."""

    def __init__(self, top: Path, prefix: str) -> None:
        self.faults: list[Fault] = []
        self._top = top
        self._passed_over: defaultdict[str, list[Path]] = defaultdict(list)
        self.found = list(self._walk(top, prefix, set(), is_in_test=False))

    def notes(self) -> Iterator[str]:
        for reason, paths in self._passed_over.items():
            shown = ", ".join(str(path.relative_to(self._top)) for path in paths[:_SHOWN])
            more = f" and {len(paths) - _SHOWN:,} more" if len(paths) > _SHOWN else ""
            yield f"passed over {shown}{more}: {reason}"

    def _walk(
        self, folder: Path, prefix: str, above: set[Path], *, is_in_test: bool
    ) -> Iterator[SpecFile | OnnxTest]:
        if folder.resolve() in above:
            return
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
            tests = list(self._tests(folder, prefix, names))
        except OSError as error:
            self.faults.append(Fault(str(folder), None, f"can't be read: {error.strerror}"))
            return
        yield from tests
        is_in_test |= any(each.path.name in (MODEL_NAME, SIDECAR_NAME) for each in tests)
        taken = {each.path for each in tests} | ({folder / SETTINGS_NAME} if tests else set())
        for path in (folder / name for name in names):
            if os.path.isdir(path):
                below = f"{prefix}/{path.name}".lstrip("/")
                yield from self._walk(
                    path, below, above | {folder.resolve()}, is_in_test=is_in_test
                )
            elif path not in taken and self._is_spec(path, names, is_in_test):
                yield SpecFile(path, prefix)

    def _is_spec(self, path: Path, names: list[str], is_in_test: bool) -> bool:
        suffix = path.suffix.lower()
        if suffix in _YAML_SUFFIXES and not is_in_test:
            return True
        if suffix == ".txt" and path.stem.lower().endswith((*_YAML_SUFFIXES, ".json")):
            self._passed_over["a spec's name ends in .yaml, .yml or .json"].append(path)
        elif suffix not in (*_YAML_SUFFIXES, ".json") or path.name in _OWN_NAMES:
            pass
        elif not looks_like_spec(path):
            self._passed_over["a spec has 'format', and 'cases' with 'inputs'"].append(path)
        elif suffix == ".json" and any(path.stem + each in names for each in _YAML_SUFFIXES):
            self._passed_over["the YAML spec of the same name gives the same ids"].append(path)
        else:
            return True
        return False

    def _tests(self, folder: Path, prefix: str, names: list[str]) -> Iterator[SpecFile | OnnxTest]:
        data_sets = shared_data_sets(folder, names)
        models = []
        for path in (folder / name for name in names):
            if not is_model(path) or path.is_dir():
                continue
            if not data_sets and (own := own_data_sets(path, names)):
                yield OnnxTest(path, f"{prefix}/{path.stem}", own)
            else:
                models.append(path)
        if not models:
            yield from self._without_model(folder, prefix, names, data_sets)
        elif not data_sets:
            if "program.json" not in names:
                self._passed_over["a model needs test data beside it"] += models
        elif len(models) > 1 and MODEL_NAME not in names:
            listed = ", ".join(model.name for model in models)
            problem = f"its data may be for any of {listed}; give the path of the right one"
            yield OnnxTest(folder, prefix, problem=problem)
        else:
            model = folder / MODEL_NAME if MODEL_NAME in names else models[0]
            for other in (each for each in models if each != model):
                self._passed_over[f"the test data beside it is for {MODEL_NAME}"].append(other)
            if SIDECAR_NAME not in names:
                yield OnnxTest(model, prefix, data_sets)
                return
            for added in _unmentioned(data_sets, folder / SIDECAR_NAME):
                self._passed_over[f"{SIDECAR_NAME} is read in place of the test"].append(added)
            yield SpecFile(folder / SIDECAR_NAME, prefix)

    def _without_model(
        self, folder: Path, prefix: str, names: list[str], data_sets: list[DataSet]
    ) -> Iterator[OnnxTest]:
        for data_set in data_sets:
            if data_set.path != folder:
                self._passed_over["test data needs a model beside it"].append(data_set.path)
        settings = (folder / SETTINGS_NAME).read_bytes() if SETTINGS_NAME in names else b""
        if b'"model_name"' in settings:
            yield _named_in_settings(folder, prefix, settings)


def _unmentioned(data_sets: list[DataSet], sidecar: Path) -> list[Path]:
    """An export has a data set for each later run, and its spec refers to their files."""
    later = [data_set for data_set in data_sets if data_set.name]
    text = sidecar.read_bytes() if later else b""
    return [each.path for each in later if os.fsencode(f"{each.name}/") not in text]


def _named_in_settings(folder: Path, test_id: str, settings: bytes) -> OnnxTest:
    """As in ONNX's folder `real`, whose tests name a download, or a model in `light` beside it."""
    if light := re.search(rb'"onnx/backend/test/data/(light/\w+\.onnx)"', settings):
        model = folder.resolve().parent.parent / light[1].decode()
        if model.is_file() and (data_sets := own_data_sets(model, os.listdir(model.parent))):
            return OnnxTest(model, test_id, data_sets, folder=folder)
    problem = f"it holds no model, and the one that {SETTINGS_NAME} names is not fetched"
    return OnnxTest(folder, test_id, problem=problem)
