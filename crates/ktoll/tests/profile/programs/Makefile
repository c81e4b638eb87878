# The programs that the profile tests and benchmarks trace. Usage: make OUT=FOLDER
CFLAGS = -O2 -g -Wall -Wextra -fomit-frame-pointer -pthread

all: $(addprefix $(OUT)/,calls files logger logger-static relay server signals state stops goroutines)

$(OUT)/logger: main.c | $(OUT)
	$(CC) $(CFLAGS) -o $@ $<

$(OUT)/logger-static: main.c | $(OUT)
	$(CC) $(CFLAGS) -static -o $@ $<

# Static, so that no loader adds calls of its own.
$(OUT)/%: %.c common.h | $(OUT)
	$(CC) $(CFLAGS) -static -o $@ $<

$(OUT)/%: %.go | $(OUT)
	GOCACHE=$(OUT)-go-cache CGO_ENABLED=0 go build -o $@ $<

$(OUT):
	mkdir -p $@
