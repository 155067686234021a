# SPDX-License-Identifier: MIT
# Builds and drops trees beside a long-lived one, under a garbage collector.
install_packages lua5.4

cat >in.lua <<'END'
local function tree(d) if d == 0 then return {} end return {tree(d - 1), tree(d - 1)} end
local function count(t) if t[1] then return 1 + count(t[1]) + count(t[2]) end return 1 end
local kept, sum = tree(17), 0
for d = 6, 14, 4 do for _ = 1, 1 << (19 - d) do sum = sum + count(tree(d)) end end
print(sum, count(kept))
END
command=(lua5.4 in.lua)
