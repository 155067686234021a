# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := service
TEST_FILES := common.sh client.py
# The tests preload it, as a container would.
LIBRARY := none

include ../lib.mk
