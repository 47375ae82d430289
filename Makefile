PYTHON ?= python3
BIN := .venv/bin
ALL := .venv-all/bin
OLD := .venv-old/bin
ARMNN := .venv-armnn/bin
WEB := examples/onnxruntime_web

RUNTIMES := clblast,dask,executorch,iree,jax,litert,opencv,openvino,tensorflow,tflite-micro,tinygrad,torch,tract,tvm
ONNXRUNTIME_LIBRARIES := onnxruntime-ep-webgpu onnxruntime-extensions
DEBIAN_PACKAGES := chromium clang g++ libarmnn-cpuref-backend22 libboost-dev libclblast1 \
	libvulkan1 nlohmann-json3-dev ocl-icd-opencl-dev openssl pocl-opencl-icd python3-pyarmnn \
	$(if $(shell command -v npm),,npm)
# PyPI's Linux wheel is a CUDA build of several GB. Asking for +cpu fails rather than fetch it.
TORCH := torch==2.13.0$(if $(filter Linux,$(shell uname)),+cpu)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: run test test-all check-baselines baselines lint typecheck installed-layout bench debian-packages

# Real runtimes fail some cases; that is the result, and no reason for make to fail.
run: $(BIN)/installed
	$(BIN)/opconform run upstream ops onnx -b reference -b onnxruntime --exit-zero

test: $(BIN)/installed
	$(BIN)/pytest -q -n auto

EVERY_RUNTIME := debian-packages $(ALL)/installed $(OLD)/installed $(ARMNN)/python
BASELINE_TESTS := --all -m slow tests/adapters/test_committed_baselines.py

test-all: $(EVERY_RUNTIME) $(WEB)/node_modules
	OLD_ONNXRUNTIME_PYTHON=$(CURDIR)/$(OLD)/python $(ALL)/pytest -q -n auto --dist worksteal --all -m "slow or runtime"

check-baselines: $(EVERY_RUNTIME)
	$(ALL)/pytest -q -n auto --whole-baselines $(BASELINE_TESTS)

baselines: $(EVERY_RUNTIME)
	$(ALL)/pytest -q --record-baselines $(BASELINE_TESTS)

lint: $(BIN)/installed installed-layout
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=build/typed $(BIN)/lint-imports --no-cache

typecheck: $(BIN)/installed installed-layout
	MYPYPATH=build/typed $(BIN)/mypy -p opconform

# mypy and import-linter can't follow package-dir, so they get a tree of links.
installed-layout:
	rm -rf build/typed && mkdir -p build/typed/opconform
	ln -s $(addprefix $(CURDIR)/,$(wildcard conformance/*) adapters reference reports specs) build/typed/opconform

bench: $(BIN)/installed
	$(BIN)/pip install -q -c constraints.txt huggingface_hub
	$(BIN)/python benchmarks/speed/measure.py

$(BIN)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev,import]"
	touch $@

$(ALL)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-all
	$(ALL)/pip install -q -c constraints.txt "$(TORCH)"
	$(ALL)/pip install -q -c constraints.txt -e ".[dev,import,$(RUNTIMES)]" $(ONNXRUNTIME_LIBRARIES)
	touch $@

$(OLD)/installed:
	$(PYTHON) -m venv .venv-old
	$(OLD)/pip install -q onnxruntime==1.17.3 tflite-runtime==2.14.0 "numpy<2"
	touch $@

$(ARMNN)/python: scripts/unpack-armnn.sh | debian-packages
	apt-get indextargets | grep -q . || $(SUDO) apt-get update -qq
	rm -rf .venv-armnn && scripts/unpack-armnn.sh .venv-armnn

$(WEB)/node_modules: $(WEB)/package.json | debian-packages
	cd $(WEB) && npm install --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@

debian-packages:
	dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1 || { $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(DEBIAN_PACKAGES); }
