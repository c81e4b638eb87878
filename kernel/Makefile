# SPDX-License-Identifier: MIT OR GPL-2.0-only
# Builds ktoll.ko for the running kernel, or for the headers in KDIR.
KDIR ?= /lib/modules/$(shell uname -r)/build

modules clean:
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" $@

.PHONY: modules clean
