#pragma once

// One file of a recording. Every failure is a `recording` error that names it.
#include <sys/uio.h>

#include <filesystem>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace sluice::stream {

class File {
 public:
  // For its owner alone. It never replaces another.
  static File create(std::filesystem::path path);
  static File open(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // As it was when it was opened, and has been written since.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // It uses the pieces up. If it fails, the file is as it was.
  void append(std::span<iovec> pieces);
  void append(ByteView bytes);
  void cut_to(std::uint64_t size) noexcept;
  // In one step, so that the other name is never missing. If that fails, this file is removed.
  void replace(const std::filesystem::path& other);
  // Until the disk has it.
  void sync() const;

  void read(std::uint64_t offset, std::span<std::byte> out) const;

 private:
  File(std::filesystem::path path, int flags, const char* verb);
  [[noreturn]] void fail_to(const char* verb, int number) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

// For its owner alone. It may be there already.
void make_folder(const std::filesystem::path& path);

}  // namespace sluice::stream
