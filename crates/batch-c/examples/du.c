// The disk space under each path in bytes, like `du -sB1 PATH...`.
// One batch lists a directory, and another gets the status of 64 of its names at a time.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <ktoll_batch.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES_A_RUN = 64, LISTING_BYTES = 65536 };

static struct {
	ktoll_batch *batch;
	ktoll_ref directory, entries;
} lister;

static struct {
	ktoll_batch *batch;
	ktoll_ref directory, names[NAMES_A_RUN], stats[NAMES_A_RUN];
} counter;

static struct unvisited {
	struct unvisited *next;
	char path[];
} *unvisited;

static unsigned long long bytes, files;
static int status;

static void build(void)
{
	ktoll_batch *b = lister.batch = ktoll_batch_new();
	lister.directory = ktoll_fd(b, -1);
	lister.entries = ktoll_getdents(b, lister.directory, ktoll_buffer(b, LISTING_BYTES));
	if (ktoll_batch_build(b, KTOLL_AUTO) != 0)
		errx(1, "%s", ktoll_error(b));

	b = counter.batch = ktoll_batch_new();
	counter.directory = ktoll_fd(b, -1);
	ktoll_begin_independent(b);
	for (int i = 0; i < NAMES_A_RUN; i++) {
		counter.names[i] = ktoll_path(b, "");
		counter.stats[i] = ktoll_statx(b, ktoll_at(b, counter.directory, counter.names[i]),
					       AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);
	}
	ktoll_end_independent(b);
	if (ktoll_batch_build(b, KTOLL_AUTO) != 0)
		errx(1, "%s", ktoll_error(b));
}

static void *allocate(size_t size)
{
	void *memory = malloc(size);
	if (!memory)
		err(1, "malloc");
	return memory;
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(uint64_t));
}

// A file with several names counts once.
static bool is_new(const struct statx *stat)
{
	static void *seen;
	uint64_t *id = allocate(2 * sizeof *id);
	id[0] = (uint64_t)stat->stx_dev_major << 32 | stat->stx_dev_minor;
	id[1] = stat->stx_ino;
	uint64_t **node = tsearch(id, &seen, compare_ids);
	if (!node)
		err(1, "tsearch");
	if (*node == id)
		return true;
	free(id);
	return false;
}

static void visit_later(const char *parent, const char *name)
{
	size_t size = strlen(parent) + strlen(name) + 2;
	struct unvisited *directory = allocate(sizeof *directory + size);
	snprintf(directory->path, size, "%s%s/", parent, name);
	directory->next = unvisited;
	unvisited = directory;
}

// Counts some names in the directory that the slot holds. `parent` is empty or ends in a slash.
static void count(const char *parent, const char *const *names, int len)
{
	ktoll_batch *b = counter.batch;
	for (int i = 0; i < NAMES_A_RUN; i++) {
		ktoll_set_enabled(b, counter.stats[i], i < len);
		if (i < len && ktoll_set_path(b, counter.names[i], names[i]) != 0)
			errx(1, "%s", ktoll_error(b));
	}
	ktoll_batch_run(b);
	for (int i = 0; i < len; i++) {
		const struct statx *stat = ktoll_get_statx(b, counter.stats[i]);
		if (!stat) {
			warnx("%s%s: %s", parent, names[i], ktoll_error(b));
			status = 1;
		} else if (is_new(stat)) {
			files++;
			bytes += stat->stx_blocks * 512;
			if (S_ISDIR(stat->stx_mode))
				visit_later(parent, names[i]);
		}
	}
}

static void count_listing(const char *parent)
{
	const char *names[NAMES_A_RUN];
	int len = 0;
	for (ktoll_entry entry = { 0 }; ktoll_next_entry(lister.batch, lister.entries, &entry) > 0;) {
		names[len++] = entry.name;
		if (len == NAMES_A_RUN) {
			count(parent, names, len);
			len = 0;
		}
	}
	count(parent, names, len);
}

static int enter(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		warn("%s", path);
		status = 1;
	}
	ktoll_set_owned_fd(counter.batch, counter.directory, fd);
	ktoll_set_fd(lister.batch, lister.directory, fd);
	return fd;
}

static void visit(const char *path)
{
	if (enter(path) < 0)
		return;
	int64_t listed;
	while (ktoll_batch_run(lister.batch), (listed = ktoll_result(lister.batch, lister.entries)) > 0)
		count_listing(path);
	if (listed < 0) {
		warnx("%s: %s", path, ktoll_error(lister.batch));
		status = 1;
	}
}

static void summarise(const char *root)
{
	bytes = files = 0;
	enter(".");
	count("", &root, 1);
	while (unvisited) {
		struct unvisited *directory = unvisited;
		unvisited = directory->next;
		visit(directory->path);
		free(directory);
	}
	if (files > 0)
		printf("%llu\t%s\n", bytes, root);
}

int main(int argc, char **argv)
{
	build();
	if (argc == 1)
		summarise(".");
	for (int i = 1; i < argc; i++)
		summarise(argv[i]);
	ktoll_batch_free(lister.batch);
	ktoll_batch_free(counter.batch);
	if (fflush(stdout) != 0)
		err(1, "stdout");
	return status;
}
