# SPDX-License-Identifier: MIT
# Makes thumbnails of 24-megapixel pictures, one after another.
install_packages python3-pil

cat >in.py <<'END'
from PIL import Image
for i in range(8):
    picture = Image.new("RGB", (6000, 4000 - 8 * i), (i, 2 * i, 3 * i))
    print(picture.transpose(Image.FLIP_TOP_BOTTOM).reduce(8).getpixel((0, 0)))
END
command=(/usr/bin/python3 in.py)
