/* Built several times over, as each kind of file that a loader must cope with. */
#include <signal.h>
#include <sluice/plugin.h>
#include <string.h>

#if defined(MISFIT_stranger) || defined(MISFIT_parent)
SLUICE_PLUGIN_EXPORT int unrelated(void) { return 0; }

#elif defined(MISFIT_version_2)
SLUICE_PLUGIN_EXPORT const void* sluice_plugin_v2(void) { return ""; }

#elif defined(MISFIT_no_table)
const sluice_plugin* sluice_plugin_v1(void) { return NULL; }

#elif defined(MISFIT_orphan)
int unrelated(void);
const sluice_plugin* sluice_plugin_v1(void) {
  return unrelated() ? NULL : (const sluice_plugin*)"";
}

#else
#if defined(MISFIT_hijacker)
static void swallow(int number) { (void)number; }
__attribute__((constructor)) static void hijack(void) {
  signal(SIGTERM, swallow);
  raise(SIGTERM);
}
#endif

/* No slot is null, and none is ever called. */
const sluice_plugin* sluice_plugin_v1(void) {
  static sluice_plugin tables[2];
  memset(tables, 1, sizeof tables);
#if defined(MISFIT_short_table)
  tables[0].size = offsetof(sluice_plugin, poll);
#else
  tables[0].size = sizeof tables;
#endif
  return tables;
}
#endif
