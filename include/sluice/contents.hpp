// A step's variables and attributes, for programs and adapters that must not pay for those that
// they do not look at, or that have not changed.
#pragma once

#include <memory>
#include <optional>
#include <sluice/types.hpp>

namespace sluice {
namespace control {
struct Record;
}

// A variable whose blocks are decoded only on demand. What it returns lasts as long as any copy.
class SLUICE_API VariableInfo {
 public:
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] Type type() const;
  [[nodiscard]] DimsView shape() const;
  [[nodiscard]] std::string_view tag() const;
  [[nodiscard]] bool auxiliary() const;
  [[nodiscard]] std::size_t block_count() const;
  // Throws not_found if there is no such block.
  [[nodiscard]] Block block(std::size_t number) const;

 private:
  friend class Contents;
  explicit VariableInfo(std::shared_ptr<const control::Record> record)
      : record_(std::move(record)) {}

  std::shared_ptr<const control::Record> record_;
};

// A snapshot, which costs nothing to take or copy, and outlasts its step and its reader. Only the
// thread that may use the reader may use it.
class SLUICE_API Contents {
 public:
  // Empty.
  Contents() = default;

  [[nodiscard]] std::optional<VariableInfo> find_variable(std::string_view name) const;
  // Throws not_found, with the likely name.
  [[nodiscard]] VariableInfo variable(std::string_view name) const;
  // Null if there is none. It lasts as long as the snapshot.
  [[nodiscard]] const Attribute* find_attribute(std::string_view name) const;
  [[nodiscard]] std::size_t attribute_count() const;

  // The names that were added, changed or removed since an earlier snapshot of the same reader,
  // sorted. Since an empty one, that is all of them. A value's own bytes are no change.
  [[nodiscard]] std::vector<std::string> variables_changed_since(const Contents& earlier) const;
  [[nodiscard]] std::vector<std::string> attributes_changed_since(const Contents& earlier) const;

 private:
  friend class Reader;
  using Set = std::shared_ptr<const control::Record>;
  Contents(Set variables, Set attributes)
      : variables_(std::move(variables)), attributes_(std::move(attributes)) {}

  Set variables_;
  Set attributes_;
};

}  // namespace sluice
