# SPDX-License-Identifier: MIT
# Compiles a C++ file that instantiates much of the standard library.
install_packages clang

cat >in.cc <<'END'
#include <map>
#include <regex>
#include <string>
std::map<std::string, int> words(const std::string &text)
{
	std::map<std::string, int> found;
	std::regex word("[a-z]+");
	for (std::sregex_iterator i(text.begin(), text.end(), word), end; i != end; ++i)
		found[i->str()]++;
	return found;
}
END
command=(clang++ -O0 -g -c in.cc -o /dev/null)
