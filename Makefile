PYTHON ?= python3
VENV := .venv
PIP = $(VENV)/bin/python -m pip
INSTALL_IN = $(1)/bin/python -m pip install --quiet --constraint constraints.txt
INSTALL = $(call INSTALL_IN,$(VENV))
# On Linux the usual torch brings gigabytes of CUDA, so without a GPU its CPU build goes in first:
# from pip's own sources if they have it, else from PyTorch's, which uv knows.
CPU_TORCH = if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	$(INSTALL_IN) "$$(grep ^torch== constraints.txt)+cpu" 2>/dev/null || { $(INSTALL_IN) uv && \
	$(1)/bin/uv pip install --python $(1) --torch-backend cpu -c constraints.txt torch; }; fi
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(wildcard build_support/*.*) \
	$(wildcard launch/*.py ros2_ws/src/uavmec_msgs/*.* ros2_ws/src/uavmec_msgs/*/*)
# Read from the file, since `pip install .[train]` would build the messages a second time.
TRAIN_EXTRA = $(shell $(PYTHON) -c 'import shlex, tomllib; \
	print(shlex.join(tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["train"]))')

# With a ROS sourced, that one is used: no ROS wheel is installed, and colcon builds the messages.
ifdef ROS_DISTRO
VENV := .venv-$(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
BUILD_MESSAGES := cd ros2_ws && colcon build --packages-select uavmec_msgs
WITH_ROS := . ros2_ws/install/local_setup.bash && AMENT_PREFIX_PATH="$$PWD/$(VENV):$$AMENT_PREFIX_PATH"
SHELL := bash
endif

.PHONY: swarm sitl test test-slow test-sitl bench lint setup train-setup dev-setup gazebo

swarm: setup
	$(WITH_ROS) $(VENV)/bin/uavmec up swarm --slots 180 --speed 3

sitl: gazebo
	$(VENV)/bin/uavmec fly --backend gazebo --uavs 3 --wind 5

test-sitl: dev-setup gazebo
	$(WITH_ROS) $(VENV)/bin/python -m pytest -m sitl tests/flight tests/launch

# The system's, if it has Python bindings. Otherwise conda-forge's, which takes 3 GB.
gazebo: setup
	@$(VENV)/bin/python -c 'from uavmec.flight import gazebo; gazebo.find(bridged=True)' 2>/dev/null || \
	"$$(command -v micromamba || command -v mamba || echo conda)" create --yes --quiet \
		--prefix "$(CURDIR)/$(VENV)/gazebo" --override-channels --channel conda-forge \
		gz-sim=10.1 gz-transport-python gz-msgs-python python=3.11 || \
	{ echo "Install Gazebo Harmonic or Jetty with its Python bindings, or micromamba"; false; }

# Swarms keep deadlines, so their tests have the machine to themselves.
test: MARKS := not slow and not sitl
test-slow: MARKS := slow
test test-slow: dev-setup
	$(WITH_ROS) $(VENV)/bin/python -m pytest -m '$(MARKS)' -n 2 --dist worksteal --ignore tests/ros --ignore tests/launch
	$(WITH_ROS) $(VENV)/bin/python -m pytest -m '$(MARKS)' tests/ros tests/launch

# The peers' needs clash, so each set has an environment of its own. Together they take 5 GB.
PEERS_simulators := 'mobile-env==2.1.*' cvxpy clarabel
PEERS_xuance := 'xuance==1.4.*'
PEERS_agilerl := 'agilerl==2.58.*' peft

bench: dev-setup $(foreach peer,simulators xuance agilerl,$(VENV)/peers/$(peer)/.installed)
	$(WITH_ROS) $(VENV)/bin/python -m benchmarks.speed $(if $(ONLY),--only $(ONLY))

$(VENV)/peers/%/.installed: constraints.txt
	$(PYTHON) -m venv $(@D)
	$(if $(filter simulators,$*),,$(call CPU_TORCH,$(@D)))
	$(call INSTALL_IN,$(@D)) $(PEERS_$*)
	touch $@

lint: dev-setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

setup: $(VENV)/.installed
train-setup: $(VENV)/.train-installed
dev-setup: $(VENV)/.dev-installed

$(VENV)/.installed: $(BUILD_INPUTS)
	@echo "Setting up $(VENV) and building the messages. This takes a few minutes, once."
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "uavmec needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(PIP) install --quiet --upgrade "pip>=25.1"
	$(INSTALL) --editable .
	$(VENV)/bin/python -m compileall -q src
	$(BUILD_MESSAGES)
	touch $@

$(VENV)/.train-installed: $(VENV)/.installed constraints.txt
	$(call CPU_TORCH,$(VENV))
	$(INSTALL) $(TRAIN_EXTRA)
	touch $@

$(VENV)/.dev-installed: $(VENV)/.train-installed
	$(INSTALL) --group dev
	touch $@
