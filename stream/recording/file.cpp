#include "stream/recording/file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.hpp"
#include "base/system_error.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {

File File::create(std::filesystem::path path) {
  return {std::move(path), O_WRONLY | O_CREAT | O_EXCL, "create"};
}

// O_NONBLOCK, since opening a FIFO would wait for ever.
File File::open(std::filesystem::path path) {
  return {std::move(path), O_RDONLY | O_NONBLOCK, "open"};
}

File::File(std::filesystem::path path, int flags, const char* verb)
    : path_(std::move(path)),
      descriptor_(uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, 0600); })) {
  struct stat status {};
  if (!descriptor_ || fstat(descriptor_.get(), &status) != 0) fail_to(verb, errno);
  size_ = status.st_size;
}

void File::append(std::span<iovec> pieces) {
  // Writing past this limit raises a signal that ends the program.
  std::uint64_t end = size_;
  for (const iovec& piece : pieces) end += piece.iov_len;
  if (end > soft_limit(RLIMIT_FSIZE).value_or(UINT64_MAX)) fail_to("write", EFBIG);

  for (std::uint64_t offset = size_; offset < end;) {
    const ssize_t written = uninterrupted([&] {
      return pwritev(descriptor_.get(), pieces.data(), static_cast<int>(pieces.size()),
                     static_cast<off_t>(offset));
    });
    if (written <= 0) {
      const int number = written < 0 ? errno : ENOSPC;
      cut_to(size_);
      fail_to("write", number);
    }
    offset += written;
    for (auto rest = static_cast<std::size_t>(written); rest > 0;) {
      iovec& first = pieces.front();
      const std::size_t done = std::min(rest, first.iov_len);
      first = {static_cast<std::byte*>(first.iov_base) + done, first.iov_len - done};
      rest -= done;
      if (first.iov_len == 0) pieces = pieces.subspan(1);
    }
  }
  size_ = end;
}

void File::append(ByteView bytes) {
  iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
  append({&piece, 1});
}

// If this fails, the tail is only wasted: nothing refers to it.
void File::cut_to(std::uint64_t size) noexcept {
  std::ignore = ftruncate(descriptor_.get(), static_cast<off_t>(size_ = size));
}

void File::replace(const std::filesystem::path& other) {
  if (rename(path_.c_str(), other.c_str()) != 0) {
    const int number = errno;
    unlink(path_.c_str());
    fail_to("rename", number);
  }
  path_ = other;
}

void File::sync() const {
  if (uninterrupted([this] { return fsync(descriptor_.get()); }) != 0 && errno != EINVAL)
    fail_to("write", errno);
}

void File::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t size = uninterrupted([&] {
      return pread(descriptor_.get(), out.data(), out.size(), static_cast<off_t>(offset));
    });
    if (size < 0) fail_to("read", errno);
    if (size == 0) fail(ErrorCode::recording, "{} is cut short", path_.native());
    out = out.subspan(size);
    offset += size;
  }
}

void File::fail_to(const char* verb, int number) const {
  fail(ErrorCode::recording, "cannot {} {}: {}", verb, path_.native(), describe_errno(number));
}

void make_folder(const std::filesystem::path& path) {
  std::error_code shows_below;
  std::filesystem::create_directories(path.parent_path(), shows_below);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    fail(ErrorCode::recording, "cannot create {}: {}", path.native(), describe_errno(errno));
}

}  // namespace sluice::stream
