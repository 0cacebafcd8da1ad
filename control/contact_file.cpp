#include "control/contact_file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "control/failure.hpp"

namespace sluice::control {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(std::string_view verb, const fs::path& path, int number) {
  fail_system(fmt::format("{} the contact file {}", verb, path.native()), number,
              ErrorCode::contact_file);
}

// O_NONBLOCK, since opening a FIFO would wait for ever.
Descriptor open_existing(const fs::path& path, int access) {
  return Descriptor(TEMP_FAILURE_RETRY(open(path.c_str(), access | O_NONBLOCK | O_CLOEXEC)));
}

std::string read_text(const Descriptor& file, const fs::path& path) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_on("read", path, errno);
  if (!S_ISREG(status.st_mode))
    fail(ErrorCode::contact_file, "the contact file {} is not a regular file", path.native());
  std::string text(std::min(static_cast<std::uint64_t>(status.st_size), largest_contact + 1), '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(pread(file.get(), text.data(), text.size(), 0));
  if (size < 0 && errno != ESTALE) fail_on("read", path, errno);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return text;
}

bool is_still_at(const Descriptor& file, const fs::path& path) {
  struct stat held {};
  struct stat named {};
  return fstat(file.get(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// A file system without locks gives another error, and then nobody holds one.
bool locked_by_another(const Descriptor& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// NFS and Lustre remember that a name was missing, until its directory is read again.
void refresh_directory(const fs::path& path) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::error_code missing;
  for (fs::directory_iterator entry(folder, missing), end; !missing && entry != end;)
    entry.increment(missing);
}

// A name that is removed with its owner.
struct DraftName {
  explicit DraftName(const fs::path& beside)
      : path(beside.parent_path() / (".sluice-draft-" + random_name())) {}
  DraftName(const DraftName&) = delete;
  DraftName& operator=(const DraftName&) = delete;
  ~DraftName() { unlink(path.c_str()); }

  fs::path path;
};

}  // namespace

fs::path contact_path(std::string_view stream_name) { return std::string(stream_name) + ".sluice"; }

ContactFile::ContactFile(const fs::path& path, const Contact& contact, mode_t mode,
                         Callback<bool(const Contact&)> answers)
    : path_(fs::absolute(path)) {
  // Written and locked under another name, so that nobody sees it half made.
  const DraftName draft(path_);
  file_ = Descriptor(
      TEMP_FAILURE_RETRY(open(draft.path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  if (!file_) fail_on("create", path_, errno);
  const std::string json = to_json(contact);
  const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), json.data(), json.size()));
  if (written != std::ssize(json)) fail_on("write", path_, written < 0 ? errno : ENOSPC);
  if (fchmod(file_.get(), mode) != 0) fail_on("set the mode of", path_, errno);
  // On a network file system, closing any descriptor of a file sends its data to the server.
  if (const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0); copy < 0 || close(copy) != 0)
    fail_on("write", path_, errno);
  if (locked_by_another(file_)) fail_on("lock", path_, EBUSY);

  // Another round is needed only when the old file goes or changes under our eyes.
  for (int round = 0; round < 10; ++round) {
    if (link(draft.path.c_str(), path_.c_str()) == 0) return;
    if (errno != EEXIST && errno != EINTR) fail_on("create", path_, errno);
    if (is_still_at(file_, path_) || take_over(draft.path, answers)) return;
  }
  fail(ErrorCode::contact_file,
       "cannot claim the contact file {}: it is a dangling link, or keeps changing",
       path_.native());
}

ContactFile::~ContactFile() {
  if (is_still_at(file_, path_)) unlink(path_.c_str());
}

bool ContactFile::take_over(const fs::path& draft, Callback<bool(const Contact&)> answers) const {
  // NFS grants an exclusive lock only on a file that is open for writing.
  Descriptor old = open_existing(path_, O_RDWR);
  if (!old) old = open_existing(path_, O_RDONLY);
  if (!old && errno == ENOENT) return false;
  if (!old) fail_on("replace", path_, errno);

  const std::string text = read_text(old, path_);
  std::optional<Contact> owner;
  try {
    owner = contact_from_json(text);
  } catch (const Error&) {
    // Then only the lock can speak for its writer.
  }
  // Holding the lock also keeps a second newcomer from taking over at the same time.
  if (locked_by_another(old) || (owner && answers(*owner)))
    fail(ErrorCode::name_in_use,
         "the name is in use: {} belongs to a live writer{}; end that run, "
         "or choose another name",
         path_.native(), owner ? fmt::format(", pid {} on {}", owner->pid, owner->host) : "");
  if (!is_still_at(old, path_)) return false;
  if (rename(draft.c_str(), path_.c_str()) != 0) fail_on("replace", path_, errno);
  return true;
}

Contact read_contact_file(const fs::path& path) {
  const auto is_missing = [](const Descriptor& file) {
    return !file && (errno == ENOENT || errno == ESTALE);
  };
  Descriptor file = open_existing(path, O_RDONLY);
  if (is_missing(file)) {
    refresh_directory(path);
    file = open_existing(path, O_RDONLY);
  }
  if (is_missing(file))
    throw ContactNotReady(
        ErrorCode::contact_file,
        fmt::format("the contact file {} does not exist; check that the writer has started, and "
                    "that both jobs see this folder",
                    fs::absolute(path).native()));
  if (!file && errno == EACCES)
    fail(ErrorCode::contact_file,
         "cannot read the contact file {}: {}; the writer's ContactMode says who may",
         path.native(), describe_errno(EACCES));
  if (!file) fail_on("read", path, errno);

  const std::string text = read_text(file, path);
  try {
    return contact_from_json(text);
  } catch (const Error& error) {
    const std::string cause =
        fmt::format("cannot use the contact file {}: {}", path.native(), error.what());
    if (error.code() == ErrorCode::incompatible || text.size() > largest_contact)
      throw Error(error.code(), cause);
    throw ContactNotReady(error.code(), cause);
  }
}

}  // namespace sluice::control
