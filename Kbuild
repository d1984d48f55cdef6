# SPDX-License-Identifier: GPL-2.0-only
obj-m := hrsampler.o
hrsampler-y := $(addprefix kmod/, main.o device.o recording.o cpus.o probes.o targets.o threads.o \
	clock.o timer.o guard.o switches.o waits.o sweep.o sample.o walk.o copy.o ring.o reader.o spaces.o tables.o \
	interpreters.o chain_python.o chain_ruby.o arch_x86.o)
ccflags-y := -I$(src)/include
