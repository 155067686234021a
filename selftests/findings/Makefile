# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_FILES := subject
TEST_FILES := common.sh

include ../lib.mk
