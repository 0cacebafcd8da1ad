#include "control/rendezvous/contact_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "base/network.hpp"
#include "base/system_error.hpp"
#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view draft_prefix = ".sluice-draft-";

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

// For writing if it may be, since only then can it be locked exclusively.
Descriptor open_to_lock(const fs::path& path) {
  Descriptor file = open_existing(path, O_RDWR);
  return file ? std::move(file) : open_existing(path, O_RDONLY);
}

// Takes the lock if it is free. GPFS shares fcntl's locks between nodes, and not flock's; this kind
// belongs to the descriptor, so a reader in the same process does not drop it. A file system
// without locks gives other errors, and then nobody holds one.
bool locked_by_another(const Descriptor& file) {
  const bool is_writable = (fcntl(file.get(), F_GETFL) & O_ACCMODE) == O_RDWR;
  struct flock lock {
    .l_type = static_cast<short>(is_writable ? F_WRLCK : F_RDLCK), .l_whence = SEEK_SET
  };
  if (fcntl(file.get(), F_OFD_SETLK, &lock) != 0) return errno == EAGAIN || errno == EACCES;
  lock.l_type = F_WRLCK;
  return !is_writable && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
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
      : path(beside.parent_path() / (std::string(draft_prefix) + random_name())) {}
  DraftName(const DraftName&) = delete;
  DraftName& operator=(const DraftName&) = delete;
  ~DraftName() { unlink(path.c_str()); }

  fs::path path;
};

// Errors name `path`, which is the one that the user knows.
Descriptor write_draft(const fs::path& draft, const fs::path& path, std::string_view json,
                       mode_t mode) {
  Descriptor file(
      TEMP_FAILURE_RETRY(open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  if (!file) fail_on("create", path, errno);
  if (locked_by_another(file)) return {};
  const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), json.data(), json.size()));
  if (written != std::ssize(json)) fail_on("write", path, written < 0 ? errno : ENOSPC);
  if (fchmod(file.get(), mode) != 0) fail_on("set the mode of", path, errno);
  // On a network file system, closing any descriptor of a file sends its data to the server.
  if (const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, 0); copy < 0 || close(copy) != 0)
    fail_on("write", path, errno);
  return file;
}

// Another host's lock may not show here, so its drafts get a minute. A live writer that loses its
// draft all the same makes another.
bool is_dead_draft(const Descriptor& file, const fs::path& path) try {
  const std::string text = read_text(file, path);
  const std::optional<Contact> owner = owner_from_json(text);
  std::error_code gone;
  const bool is_recent = fs::file_time_type::clock::now() - 1min < fs::last_write_time(path, gone);
  return is_remnant_of_contact(text) && !(owner && owner->host != host_name() && is_recent) &&
         !locked_by_another(file);
} catch (const Error&) {
  return false;
}

void remove_dead_drafts(const fs::path& folder) {
  std::error_code unlisted;
  for (fs::directory_iterator entry(folder, unlisted), end; !unlisted && entry != end;
       entry.increment(unlisted)) {
    const fs::path& path = entry->path();
    if (!path.filename().native().starts_with(draft_prefix)) continue;
    if (const Descriptor file = open_to_lock(path); file && is_dead_draft(file, path))
      unlink(path.c_str());  // If this fails, it merely stays.
  }
}

// An empty file may be a live writer's hold on the name, which it is about to replace.
bool is_soon_replaced(const Descriptor& file, const fs::path& path) {
  for (const Deadline deadline = Clock::now() + 1s; Clock::now() < deadline; sleep_on({}, 10ms))
    if (!is_still_at(file, path)) return true;
  return false;
}

}  // namespace

fs::path contact_path(std::string_view stream_name) {
  constexpr std::string_view suffix = ".sst";
  if (stream_name.ends_with(suffix)) stream_name.remove_suffix(suffix.size());
  return std::string(stream_name) + ".sluice";
}

ContactFile::ContactFile(const fs::path& path, const Contact& contact, mode_t mode,
                         FunctionRef<bool(const Contact&)> answers)
    : path_(fs::absolute(path)) {
  remove_dead_drafts(path_.parent_path());
  // Another round is needed only when a file goes or changes under our eyes.
  for (int round = 0; round < 10; ++round) {
    // Written and locked under another name, so that nobody sees it half made.
    const DraftName draft(path_);
    file_ = write_draft(draft.path, path_, to_json(contact), mode);
    if (file_ && claim(draft.path, mode, answers)) return;
  }
  fail(ErrorCode::contact_file,
       "cannot claim the contact file {}: it is a dangling link, or keeps changing",
       path_.native());
}

ContactFile::~ContactFile() {
  if (is_still_at(file_, path_)) unlink(path_.c_str());
}

bool ContactFile::claim(const fs::path& draft, mode_t mode,
                        FunctionRef<bool(const Contact&)> answers) const {
  // NFS can report a failure for a link that it has made.
  if (link(draft.c_str(), path_.c_str()) == 0 || is_still_at(file_, path_)) return true;
  // DAOS and many FUSE file systems have no hard links. There an empty file holds the name.
  const Descriptor hold(
      TEMP_FAILURE_RETRY(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)));
  if (!hold && errno != EEXIST) fail_on("create", path_, errno);
  return hold ? !locked_by_another(hold) && replace(hold, draft) : take_over(draft, answers);
}

bool ContactFile::take_over(const fs::path& draft,
                            FunctionRef<bool(const Contact&)> answers) const {
  const Descriptor old = open_to_lock(path_);
  if (!old && errno == ENOENT) return false;
  if (!old) fail_on("replace", path_, errno);

  const std::string text = read_text(old, path_);
  if (!is_remnant_of_contact(text))
    fail(ErrorCode::contact_file,
         "{} is there already, and is no contact file; move it away, or choose another name",
         path_.native());
  if (text.empty() && is_soon_replaced(old, path_)) return false;
  // Holding the lock also keeps a second newcomer from taking over at the same time.
  const std::optional<Contact> owner = owner_from_json(text);
  if (locked_by_another(old) || (owner && answers(*owner)))
    fail(ErrorCode::name_in_use,
         "the name is in use: {} belongs to a live writer{}; end that run, "
         "or choose another name",
         path_.native(), owner ? fmt::format(", pid {} on {}", owner->pid, owner->host) : "");
  return replace(old, draft);
}

bool ContactFile::replace(const Descriptor& old, const fs::path& draft) const {
  if (!is_still_at(old, path_)) return false;
  if (rename(draft.c_str(), path_.c_str()) == 0) return true;
  if (errno != ENOENT) fail_on("replace", path_, errno);
  return false;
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
