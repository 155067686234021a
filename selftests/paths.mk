# SPDX-License-Identifier: GPL-2.0
# The places and tools that the list of subjects and each subject agree on.

TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
O ?= $(if $(DEBUG),build/debug,build)
BUILD := $(if $(filter /%,$(O)),$(O),$(TOP)/$(O))
# Laid out as an installed tree is.
STAGE := $(BUILD)/selftests

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
CXX := $(CROSS_COMPILE)g++
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
MAKEFLAGS += --no-print-directory
