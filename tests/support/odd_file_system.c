/* Preloaded, this poses as a file system with no hard links, as DAOS is, on which every process has
 * a node of its own and flock is local to a node, as on GPFS. With KILL_AT_LINK set, the process
 * dies where it would make a link. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

int link(const char* from, const char* to) {
  (void)from, (void)to;
  /* NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable. */
  if (getenv("KILL_AT_LINK") != NULL && raise(SIGKILL) != 0) abort();
  errno = EPERM;
  return -1;
}

int flock(int fd, int operation) {
  (void)fd, (void)operation;
  return 0;
}
