// SPDX-License-Identifier: GPL-2.0-or-later
// Throws an exception through a frame with a destructor, between two stops for a tracer.
#include <csignal>

namespace
{
volatile int cleaned;

struct Cleaner {
	~Cleaner()
	{
		cleaned = 1;
	}
};

__attribute__((noinline)) void fail()
{
	throw 1;
}

__attribute__((noinline)) void pass_on()
{
	const Cleaner cleaner;

	fail();
}

__attribute__((noinline)) int attempt()
{
	try {
		pass_on();
	} catch (int number) {
		return number;
	}
	return 0;
}
} // namespace

int main()
{
	int caught = attempt();

	std::raise(SIGSTOP);
	caught += attempt();
	std::raise(SIGSTOP);
	return caught != 2;
}
