// What the traced programs share.
#define _GNU_SOURCE
#include <unistd.h>

// Ends the program with the number of the line that failed.
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__ % 255 + 1))
#define REPEAT(times) for (long repeat = 0; repeat < (times); repeat++)

// Nothing else calls getppid, so a test knows how many to expect.
static inline void mark(long times)
{
	REPEAT(times)
		(void)getppid();
}
