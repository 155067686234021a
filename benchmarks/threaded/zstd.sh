# SPDX-License-Identifier: MIT
# 32 threads compress a long text, each into buffers of its own.
install_packages zstd

seq 1 40000000 >in.txt
command=(zstd -q -T32 -3 -c in.txt)
