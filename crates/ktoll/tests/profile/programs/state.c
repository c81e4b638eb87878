// Writes what it inherited to the file "state".
#include "common.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

static void copy_lines(FILE *state, const char *path, const char *start)
{
	char line[4096];
	FILE *source = fopen(path, "r");
	CHECK(source);
	while (fgets(line, sizeof line, source))
		if (strncmp(line, start, strlen(start)) == 0)
			fputs(line, state);
	fclose(source);
}

int main(void)
{
	int is_open[256];
	for (int descriptor = 0; descriptor < 256; descriptor++)
		is_open[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
	FILE *state = fopen("state", "w");
	CHECK(state);
	for (int descriptor = 0; descriptor < 256; descriptor++)
		if (is_open[descriptor])
			fprintf(state, "descriptor %d\n", descriptor);
	const char *keys[] = { "SigBlk", "SigIgn", "NoNewPrivs", "Seccomp", "Cpus_allowed", "Umask" };
	for (size_t index = 0; index < sizeof keys / sizeof *keys; index++)
		copy_lines(state, "/proc/self/status", keys[index]);
	copy_lines(state, "/proc/self/limits", "");
	fprintf(state, "group %d, slack %d\n", getpgrp(), prctl(PR_GET_TIMERSLACK));
	for (char **variable = environ; *variable; variable++)
		fprintf(state, "%s\n", *variable);
	return fclose(state);
}
