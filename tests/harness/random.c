#include "tests/harness/harness.h"

#include <stdio.h>

static void seed_once(void)
{
	static bool seeded;

	if (seeded)
		return;
	long seed = test_knob("WSE_TEST_SEED", 1);
	printf("WSE_TEST_SEED=%ld\n", seed);
	srand48(seed);
	seeded = true;
}

uint64_t test_random(void)
{
	seed_once();
	uint64_t high = (uint32_t)mrand48();
	return high << 32 | (uint32_t)mrand48();
}

uint64_t test_random_below(uint64_t bound)
{
	return test_random() % bound;
}

int64_t test_random_between(int64_t low, int64_t high)
{
	return (int64_t)((uint64_t)low + test_random_below((uint64_t)high - (uint64_t)low + 1));
}

char *test_random_text(const char *alphabet, size_t max_size)
{
	size_t size = test_random_below(max_size + 1);
	char *text = test_keep(wse_alloc(size + 1));

	for (size_t i = 0; i < size; i++)
		text[i] = alphabet[test_random_below(strlen(alphabet))];
	return text;
}
