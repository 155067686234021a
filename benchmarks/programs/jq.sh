# SPDX-License-Identifier: MIT
# Parses a large document, regroups it and prints it.
install_packages jq

jq -n '[range(120000) | {id: ., name: "user\(.)", tags: ["t\(. % 50)", "g\(. % 7)"], score: (. * 7919 % 1000)}]' >in.json
command=(jq -c 'group_by(.score) | map({score: .[0].score, names: map(.name), tags: (map(.tags[]) | unique)})' in.json)
