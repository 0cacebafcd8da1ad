// Keeps a stream's attributes equal to an IO's, and the other way round.
#pragma once

#include <set>
#include <sluice/reader.hpp>
#include <sluice/writer.hpp>

#include "types.hpp"

namespace sluice::adios {

class AttributeSender {
 public:
  // ADIOS2 reports definitions and changes, but not removals.
  void note_change(const std::string& name) noexcept;
  // Sends what differs from the last time.
  void send(const core::IO& io, Writer& writer);
  // The same with no removals, for Close: a program that tidies its IO before then does not mean
  // to take the attributes from its readers.
  void send_definitions(const core::IO& io, Writer& writer);

 private:
  void send_if_changed(const core::AttributeBase& source, Writer& writer);

  std::set<std::string> changed_;
  bool knows_changes_ = false;  // nothing is reported of the attributes from before Open
  std::map<std::string, Attribute> sent_;
};

class AttributeReceiver {
 public:
  // Touches only the attributes that differ, and leaves the program's own alone.
  void receive(const Reader& reader, core::IO& io);

 private:
  Contents shown_;
};

}  // namespace sluice::adios
