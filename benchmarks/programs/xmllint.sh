# SPDX-License-Identifier: MIT
# Parses a document into a tree, queries it and frees it.
install_packages libxml2-utils

awk 'BEGIN { print "<all>"; for (i = 0; i < 250000; i++) printf "<item id=\"%d\" kind=\"k%d\"><name>item number %d</name><price>%d</price></item>\n", i, i % 9, i, i % 500; print "</all>" }' >in.xml
command=(xmllint --xpath 'count(//item[price > 250 and contains(name, "7")])' in.xml)
