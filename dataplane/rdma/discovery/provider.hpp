// A libfabric provider's name, and its place in the order of preference.
#pragma once

#include "base/text.hpp"

namespace sluice::rdma {

// A name is a set of layers: libfabric writes "verbs;ofi_rxd" where users write "ofi_rxd;verbs".
class Provider {
 public:
  explicit Provider(std::string_view name);

  [[nodiscard]] const std::string& name() const { return name_; }

  // Whether this provider has every layer of `wanted`, which has at least one.
  [[nodiscard]] bool matches(const Provider& wanted) const;
  bool operator==(const Provider& other) const { return layers_ == other.layers_; }

  // Lower is better, and hardware is better than all software.
  [[nodiscard]] int rank() const;
  [[nodiscard]] bool is_hardware() const;
  // Whether it runs on the kernel's TCP or UDP.
  [[nodiscard]] bool uses_sockets() const;

  // Whether libfabric has every layer on some machine, as opposed to a slip of the keyboard.
  [[nodiscard]] bool is_known() const;

 private:
  std::string name_;
  base::Strings layers_;  // In lower case, sorted and distinct.
};

}  // namespace sluice::rdma
