BUILD ?= build
CXXFLAGS ?= -O0 -Wall -Wextra
override CXXFLAGS += -std=c++17 -DCL_TARGET_OPENCL_VERSION=120
LDLIBS = -lOpenCL

$(BUILD)/runner: runner.cpp $(wildcard *.hpp)
	mkdir -p "$(BUILD)"
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) -o "$@" $< $(LDLIBS)
