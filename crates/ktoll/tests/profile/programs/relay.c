// Echoes stdin through a pipe, with splice.
#include "common.h"

#include <fcntl.h>
#include <sys/prctl.h>

int main(void)
{
	// Yama otherwise lets only an ancestor attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	int ends[2];
	CHECK(pipe(ends) == 0);
	while (splice(STDIN_FILENO, NULL, ends[1], NULL, 1, 0) == 1)
		CHECK(splice(ends[0], NULL, STDOUT_FILENO, NULL, 1, 0) == 1);
	return 0;
}
