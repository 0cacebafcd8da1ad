#pragma once

#include <sluice/sluice.h>

#include <set>
#include <sluice/reader.hpp>

struct sluice_reader {
  // A copy that ends in a NUL.
  const char* keep(std::string_view text) { return texts.emplace(text).first->c_str(); }

  std::string label;
  sluice::Reader stream;
  // What calls have handed out since begin_step. Asking again adds nothing.
  std::set<std::string> texts;
  std::set<std::vector<const char*>> lists;
};
