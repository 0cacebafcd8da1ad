/* The sockets plane under another name. unruly.Fault makes it crash, hang, exit or refuse in open,
 * or fail or lie in read. With the value "offer", its survey has a candidate for each fault. */
#include <dlfcn.h>
#include <signal.h>
#include <sluice/plugin.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const sluice_plugin* real;
static sluice_plugin table;

static int has_fault(const sluice_open_args* args, const char* fault) {
  for (uint64_t i = 0; i < args->option_count; ++i)
    if (strcmp(args->options[i].value, fault) == 0) return 1;
  return 0;
}

static int lies;
static int unplugged;

static sluice_status no_cable(sluice_error* error) {
  snprintf(error->text, sizeof error->text, "no cable");
  return SLUICE_FAILED;
}

static sluice_status open_unruly(const sluice_open_args* args, sluice_context** context,
                                 sluice_error* error) {
  if (has_fault(args, "crash")) {
    fputs("last \x1b[31mwords\n", stderr);
    signal(SIGSEGV, SIG_DFL); /* A sanitizer would turn it into an exit. */
    raise(SIGSEGV);
  }
  while (has_fault(args, "hang")) pause();
  if (has_fault(args, "exit")) _exit(0);
  if (has_fault(args, "refuse")) return no_cable(error);
  if (args->role == SLUICE_ROLE_READER) {
    lies = has_fault(args, "lie");
    unplugged = has_fault(args, "unplug");
  }
  sluice_open_args without_options = *args;
  without_options.option_count = 0;
  return real->open(&without_options, context, error);
}

/* A lie leaves the destination untouched. It spares the few bytes that a host probes with. */
static sluice_status read_unruly(sluice_context* context, const sluice_read* read,
                                 sluice_error* error) {
  if (unplugged) return no_cable(error);
  sluice_read changed = *read;
  if (lies && read->segment_count != 0 && read->segments[0].length > 1024)
    changed.segment_count = 0;
  return real->read(context, &changed, error);
}

static sluice_status survey(const sluice_open_args* args, sluice_finding_sink sink, void* user,
                            sluice_error* error) {
  static const char* const faults[] = {"crash", "hang", "exit", "refuse", "lie", "none"};
  (void)error;
  if (!has_fault(args, "offer")) return SLUICE_OK;
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i) {
    const sluice_option option = {"fault", faults[i]};
    const sluice_finding row = {sizeof row, SLUICE_FINDING_CANDIDATE, faults[i], "", "", &option,
                                1};
    sink(user, &row);
  }
  return SLUICE_OK;
}

const sluice_plugin* sluice_plugin_v1(void) {
  void* library = dlopen(REAL_PLANE, RTLD_NOW | RTLD_LOCAL);
  void* symbol = library == NULL ? NULL : dlsym(library, "sluice_plugin_v1");
  const sluice_plugin* (*entry)(void) = NULL;
  if (symbol == NULL) return NULL;
  memcpy(&entry, &symbol, sizeof entry);
  real = entry();
  table = *real;
  table.open = open_unruly;
  table.read = read_unruly;
  table.survey = survey;
  return &table;
}
