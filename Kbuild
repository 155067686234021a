# SPDX-License-Identifier: GPL-2.0
obj-m := pcmalloc.o
pcmalloc-y := module/device.o module/context.o module/slot.o module/scan.o
ccflags-y := -I$(src)/include
