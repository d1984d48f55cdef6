// SPDX-License-Identifier: GPL-2.0-or-later
// Input for g++ -O2, which makes deep and ever-changing stacks in a binary without frame pointers.
// With -DLIGHT it takes a third of the time.
#include <map>
#include <string>
#ifndef LIGHT
#include <algorithm>
#include <vector>
#endif

struct Key {
	std::string name;
	bool operator<(const Key &other) const
	{
		return name < other.name;
	}
};

std::size_t count_names(const std::string *names, int count)
{
	std::map<Key, int> counts;

	for (int i = 0; i < count; i++)
		counts[{ names[i] + std::to_string(i) }]++;
	return counts.size();
}

#ifndef LIGHT
void sort_keys(std::vector<Key> &keys, const std::string &name)
{
	keys.push_back({ name });
	std::stable_sort(keys.begin(), keys.end());
}
#endif
