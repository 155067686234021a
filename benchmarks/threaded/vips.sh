# SPDX-License-Identifier: MIT
# 32 threads rotate a large picture, tile by tile.
install_packages libvips-tools

vips gaussnoise noise.v 5000 4000 --seed 1 && vips cast noise.v grey.v uchar && vips bandjoin "grey.v grey.v grey.v" in.v
command=(vips --vips-concurrency=32 rotate in.v .ppm 17)
