#pragma once

#include <array>
#include <sluice/reader.hpp>

#include "layout.hpp"
#include "tag.hpp"

namespace sluice::adios {

// What one Get asks for, in the program's order of dimensions.
struct Selection {
  // With a block, the box is counted from its corner.
  std::optional<std::size_t> block;
  // An empty `count` is the whole block or variable, and an empty `start` is the origin.
  DimsView start;
  DimsView count;
  DimsView memory_start;
  DimsView memory_count;
};

// One of the stream's variables as an ADIOS2 reader sees it. It keeps copies of the metadata and
// the values, because programs ask for them after EndStep too.
class StreamVariable {
 public:
  StreamVariable(const Reader& reader, const VariableInfo& source, const Tag& tag,
                 bool column_major);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_value() const { return kind_ == Kind::value; }
  // Whether the writer said what is in its records.
  [[nodiscard]] bool has_fields() const { return has_fields_; }

  // Takes in the values and statistics of the reader's step.
  void refresh(const Reader& reader);
  // Gives `variable` this shape, and selects all of it.
  void present(core::VariableBase& variable) const;

  // Values are filled at once. Arrays are queued.
  void get(Reader& reader, const Selection& selection, Layout& layout, void* out) const;

  // It borrows from this object.
  [[nodiscard]] std::unique_ptr<adios2::MinVarInfo> blocks_info() const;
  [[nodiscard]] std::vector<core::VariableStruct::BPInfo> struct_blocks_info(
      std::size_t step) const;
  [[nodiscard]] adios2::MinMaxStruct min_max() const;

 private:
  // adios2_inquire_blockinfo copies this much from a value's address, whatever the value's type.
  static constexpr std::size_t borrowed_bytes = sizeof(adios2::PrimitiveStdtypeUnion);

  struct BlockEntry {
    Box box;  // in the program's order
    int writer_rank = 0;
    std::size_t source = 0;  // its number in the stream
    // A value, or an array block's least and greatest element. Zeros follow, which end a string.
    std::vector<std::byte> bytes;
    std::size_t size = 0;  // without the zeros
    // ADIOS2 takes a string as a pointer to a pointer.
    std::array<const std::byte*, borrowed_bytes / sizeof(void*)> text{};
  };

  // Whether it holds long doubles of another format than this program's.
  [[nodiscard]] bool is_foreign() const { return long_double_digits_ != LDBL_MANT_DIG; }
  [[nodiscard]] std::span<const std::byte> bytes_of(const Reader& reader,
                                                    const BlockEntry& entry) const;
  void keep_last_value_of_each_rank();
  [[nodiscard]] Box box_of(std::size_t number) const;
  [[nodiscard]] std::vector<BlockEntry>& blocks() const;
  void join_blocks(const Tag::Joined& joined);
  void require_block(std::size_t number, std::size_t blocks) const;
  void include(adios2::MinMaxStruct& range, const BlockEntry& entry) const;

  void get_values(const Selection& selection, void* out) const;
  void copy_value(const BlockEntry& entry, void* out, std::size_t position) const;
  void get_joined(Reader& reader, Layout& layout, std::span<std::byte> out) const;
  void require_inside(DimsView start, DimsView count, DimsView shape) const;

  VariableInfo source_;
  std::string name_;
  Kind kind_;  // in the stream
  Type type_;
  int long_double_digits_;
  adios2::ShapeID shape_id_ = adios2::ShapeID::Unknown;
  Dims shape_;        // in the program's order
  Dims first_count_;  // of a local array
  bool has_fields_;
  bool column_major_;
  bool reversed_;                           // the writer has the other order
  std::string statistics_;                  // the companion's name, if there is one
  mutable std::vector<BlockEntry> blocks_;  // a plain array's are listed on demand
};

}  // namespace sluice::adios
