// This runs where the engine cannot, so it has neither Sluice's log nor ADIOS2's headers. It calls
// two functions that every release has, by symbols which spell out the types of their arguments.
#include "refusal.h"

#include <limits.h>
#include <stdio.h>

#include "libraries.h"
#include "replace.h"

#define STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

// Room for a std::string, and for the few std::functions of an IO::EngineFactoryEntry.
struct object {
  void* words[64];
};

static void register_refusal(const char* core, const char* name, const char* text) {
  void (*construct)(struct object*, const char*, const void*) =
      symbol_in(core, "_Z" STRING "C1EPKcRKS3_");
  void (*destroy)(struct object*) = symbol_in(core, "_Z" STRING "D1Ev");
  struct object (*no_engine_entry)(struct object*) =
      symbol_in(core, "_ZN6adios24core2IO13NoEngineEntryE" STRING "E");
  void (*register_engine)(const struct object*, struct object*) =
      symbol_in(core, "_ZN6adios24core2IO14RegisterEngineERK" STRING "ENS1_18EngineFactoryEntryE");
  if (!construct || !destroy || !no_engine_entry || !register_engine) return;

  const char allocator = 0;
  struct object key;
  struct object message;
  construct(&key, name, &allocator);
  construct(&message, text, &allocator);
  struct object entry = no_engine_entry(&message);
  register_engine(&key, &entry);  // It moves from the entry, which leaves nothing to destroy.
  destroy(&message);
  destroy(&key);
}

void refuse(const char* core, const char* reason) {
  const bool replace = replaces_sst();
  char text[3 * PATH_MAX];
  snprintf(text, sizeof text, "sluice: error: %s: %s",
           replace ? "cannot replace SST" : "there is no engine named sluice", reason);
  fprintf(stderr, "%s\n", text);
  register_refusal(core, "sluice", text);
  for (size_t i = 0; replace && i < sizeof sst_names / sizeof *sst_names; ++i)
    register_refusal(core, sst_names[i], text);
}
