// SPDX-License-Identifier: GPL-2.0-or-later
// Equal time in functions whose names are easy to cut short or to merge.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "timed.h"

namespace geometry
{
template <typename T> struct Box {
	FRAME void fill(T)
	{
		WORK()
	}
};

struct Pen {
	FRAME Pen &operator<<(int)
	{
		WORK()
		return *this;
	}
};
} // namespace geometry

namespace
{
FRAME void hidden(const char *){ WORK() }

INLINE void hidden_inline()
{
	WORK()
}
} // namespace

FRAME void with_lambdas()
{
	auto first = [](int) FRAME { WORK() };
	auto second = [](int) FRAME { WORK() };
	auto inlined = []() __attribute__((always_inline))
	{
		hidden_inline();
	};

	first(1);
	second(2);
	inlined();
}

// Never run: it gives the comparison with llvm-symbolizer deep chains of inlined library code.
std::string count_words(const std::string &text)
{
	std::unordered_map<std::string, int> counts;
	std::multimap<int, std::string> ranked;
	std::istringstream in(text);
	std::ostringstream out;

	for (std::string word; in >> word;)
		counts[word]++;

	std::vector<std::pair<std::string, int>> words(counts.begin(), counts.end());

	std::stable_sort(words.begin(), words.end(),
			 [](auto &a, auto &b) { return a.second < b.second; });
	for (auto &word : words)
		ranked.emplace(word.second, word.first);
	for (auto &entry : ranked)
		out << entry.second << ' ' << entry.first << '\n';
	return out.str();
}

int main(int argc, char **argv)
{
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;) {
		geometry::Box<int>().fill(1);
		geometry::Box<std::pair<char, long>>().fill({});
		geometry::Pen() << 1;
		hidden("");
		with_lambdas();
	}
	return 0;
}
