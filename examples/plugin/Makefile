# A plugin needs Sluice's header, and links to nothing of Sluice's.
SLUICE_CFLAGS ?= $(shell pkg-config --cflags sluice)
CFLAGS ?= -O2 -Wall -Wextra -Wpedantic

libsluice_plane_procfs.so: procfs_plane.c
	$(CC) -std=c99 -shared -fPIC -fvisibility=hidden $(SLUICE_CFLAGS) $(CFLAGS) -o $@ $<
