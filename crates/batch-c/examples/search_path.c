// Finds programs along PATH, like `which NAME...`.
// The batch has a statx for each directory, and the first that succeeds skips the rest.
#define _GNU_SOURCE
#include <err.h>
#include <ktoll_batch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct place {
	const char *directory;
	ktoll_ref path, stat;
};

static const char *search(ktoll_batch *b, const struct place *places, size_t len, const char *name)
{
	for (size_t i = 0; i < len; i++) {
		bool fits = ktoll_set_joined_path(b, places[i].path, places[i].directory, name) == 0;
		ktoll_set_enabled(b, places[i].stat, fits);
	}
	ktoll_batch_run(b);
	for (size_t i = 0; i < len; i++) {
		const struct statx *stat = ktoll_get_statx(b, places[i].stat);
		if (stat && S_ISREG(stat->stx_mode) && (stat->stx_mode & 0111))
			return places[i].directory;
		ktoll_set_enabled(b, places[i].stat, false);
		// It has the name, but is no program. Go on after it.
		if (stat)
			ktoll_batch_run(b);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *path = getenv("PATH");
	char *directories = strdup(path ? path : "/bin:/usr/bin");
	struct place *places = directories ? calloc(strlen(directories) + 1, sizeof *places) : NULL;
	if (!places)
		err(1, "calloc");

	ktoll_batch *b = ktoll_batch_new();
	size_t len = 0;
	for (char *rest = directories; rest; len++) {
		places[len].directory = strsep(&rest, ":");
		places[len].path = ktoll_path(b, "");
		places[len].stat = ktoll_statx(b, places[len].path, 0);
		ktoll_skip(b, places[len].stat, KTOLL_ON_SUCCESS, ktoll_end(b));
	}
	if (ktoll_batch_build(b, KTOLL_AUTO) != 0)
		errx(1, "%s", ktoll_error(b));

	int status = 0;
	for (int i = 1; i < argc; i++) {
		const char *directory = search(b, places, len, argv[i]);
		if (!directory) {
			warnx("%s: not found", argv[i]);
			status = 1;
		} else if (directory[0] == '\0' || argv[i][0] == '/') {
			puts(argv[i]);
		} else {
			printf("%s/%s\n", directory, argv[i]);
		}
	}
	ktoll_batch_free(b);
	free(places);
	free(directories);
	return status;
}
