// SPDX-License-Identifier: GPL-2.0-or-later
// Input for g++ -O2, which makes deep and ever-changing stacks in a binary without frame pointers.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

template <int N> struct Key {
	std::string name;
	bool operator<(const Key &other) const
	{
		return name < other.name;
	}
};

template <int N> std::size_t count_names(const std::vector<std::string> &names)
{
	std::map<Key<N>, int> counts;
	std::vector<Key<N>> keys;

	for (const auto &name : names)
		keys.push_back({ name + std::to_string(N) });
	std::stable_sort(keys.begin(), keys.end());
	for (const auto &key : keys)
		counts[key]++;
	if constexpr (N > 1)
		return counts.size() + count_names<N - 1>(names);
	return counts.size();
}

#ifndef INSTANCES
#define INSTANCES 1
#endif

template std::size_t count_names<INSTANCES>(const std::vector<std::string> &);
