#pragma once

#include <sluice/writer.hpp>
#include <unordered_map>

#include "layout.hpp"

namespace sluice::adios {

// A program may call SetShape at any time in a step, and the shape at EndStep is the one that
// counts. Sluice wants one shape for all of an array's blocks, so this keeps it up to date.
class Shapes {
 public:
  // The shape to put the block that `layout` selects with, valid until the next call. It holds the
  // step's earlier blocks, and this one too if a SetShape may still come.
  DimsView for_put(const core::VariableBase& array, Layout& layout, Writer& writer);
  // Gives each of the step's arrays the shape that its variable has now.
  void settle(const core::IO& io, Layout& layout, Writer& writer);
  // Call it however the step ends.
  void end_step();

 private:
  struct Entry {
    const core::VariableBase* variable = nullptr;  // the program may remove it, so never followed
    bool in_step = false;
    Dims staged;  // what Sluice has
    Dims latest;  // at the last Put
  };

  // An entry lasts while its array is in every step, so that a steady step allocates nothing.
  std::unordered_map<std::string, Entry> entries_;
  std::pair<const std::string, Entry>* last_ = nullptr;  // an array's blocks tend to come together
  Dims wanted_;
};

}  // namespace sluice::adios
