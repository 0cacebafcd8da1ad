#pragma once

#include <chrono>
#include <cstring>
#include <optional>
#include <sluice/cohort.hpp>
#include <sluice/contents.hpp>
#include <sluice/options.hpp>
#include <sluice/types.hpp>

namespace sluice {

namespace stream {
struct ReaderAccess;
}

enum class StepStatus { ok, not_ready, end_of_stream };

// One selection, for the untyped call. Fill it in by name: later releases add members at the end.
struct GetRequest {
  std::string_view name;
  Type type;
  // Read from this block alone, with `start` counted from its corner. An empty `start` and `count`
  // then mean all of it. A local array needs one.
  std::optional<std::size_t> block;
  DimsView start;
  DimsView count;
  // In each dimension, take `count` elements that lie this far apart. Empty means 1.
  DimsView every;
  MemoryLayout memory;
  // Leave the elements that no block covers untouched, in place of an error.
  bool allow_gaps = false;
  // A cudaStream_t, which must last until the get is complete: the copy follows the work that is
  // queued on it. With none, a copy to GPU memory follows all the work on its device.
  void* gpu_stream = nullptr;
};

// How this rank reaches one of the writer's ranks.
struct Route {
  int writer_rank = 0;
  std::string plane;
  std::string detail;  // the provider and domain, or the address
  // Each plane that comes earlier in DataTransport, and why it is not used.
  std::vector<std::pair<std::string, std::string>> passed_over;
  std::uint64_t bytes = 0;             // fetched or viewed so far
  std::uint64_t bytes_read_ahead = 0;  // those of them that were fetched before they were asked for
};

// Reads steps. One thread at a time may use it. Failures throw sluice::Error.
class SLUICE_API Reader {
 public:
  // Collective. Waits up to OpenTimeoutSecs for the writer. The name may be a recording's folder.
  explicit Reader(std::string_view name, const Options& options = {},
                  std::shared_ptr<Cohort> cohort = nullptr);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  // Waits for nobody. Without close, the writer takes this reader for dead.
  ~Reader();

  // Collective. A writer that dies is an error, never the end of the stream.
  StepStatus begin_step();
  // Gives not_ready after `timeout`, by rank 0's clock.
  StepStatus begin_step(std::chrono::duration<double> timeout);
  // Collective. Completes the queued gets and releases the step. Views and references end here.
  void end_step();
  // Collective. Completes the queued gets. Steps that were not ended go back to the writer. A
  // second call does nothing.
  void close();

  // Of a recording, ascending. A live stream has none.
  [[nodiscard]] bool is_recording() const;
  [[nodiscard]] std::span<const std::uint64_t> recorded_steps() const;
  // Collective, between the steps of a recording or after its end. The next begin_step gives this.
  void seek(std::uint64_t step);

  // Tells the writer's run from any other. It changes only in a begin_step that reconnects.
  [[nodiscard]] const std::string& run() const;
  // Whether it has a ReconnectTimeoutSecs. Then peer_lost from wait or end_step costs only the step
  // in hand, and begin_step may follow.
  [[nodiscard]] bool reconnects() const;

  // The writer's number for the step in hand, or for the last one.
  [[nodiscard]] std::uint64_t step() const;

  // The variables of the step in hand or the last one, and the attributes.
  [[nodiscard]] Contents contents() const;

  // The step's variables, sorted by name. These three decode every block of what they return.
  [[nodiscard]] std::span<const Variable> variables() const;
  [[nodiscard]] const Variable& variable(std::string_view name) const;
  // Null if the step has no such variable.
  [[nodiscard]] const Variable* find_variable(std::string_view name) const;

  // Queues a read of a box of a global array. `out` is filled when wait, end_step or close returns,
  // and is touched only inside those calls. It may be GPU memory; see GetRequest for `gpu_stream`.
  template <Storable T>
  void get(std::string_view name, const Box& box, std::span<T> out, void* gpu_stream = nullptr) {
    get({.name = name,
         .type = type_of<T>,
         .start = box.start,
         .count = box.count,
         .gpu_stream = gpu_stream},
        std::as_writable_bytes(out));
  }

  // Queues a read of one whole block of an array.
  template <Storable T>
  void get_block(std::string_view name, std::size_t block, std::span<T> out,
                 void* gpu_stream = nullptr) {
    get({.name = name, .type = type_of<T>, .block = block, .gpu_stream = gpu_stream},
        std::as_writable_bytes(out));
  }

  void get(const GetRequest& request, std::span<std::byte> out);

  // Completes the queued gets. Whether it returns or throws, no read is pending afterwards.
  void wait();

  // One whole block of an array, valid until end_step. It is the writer's own memory where the
  // route can map it, and a copy elsewhere.
  template <Storable T>
  std::span<const T> view(std::string_view name, std::size_t block) {
    const std::span<const std::byte> bytes = view(name, type_of<T>, block);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  std::span<const std::byte> view(std::string_view name, Type type, std::size_t block);

  // T is an element type or std::string. With no block, it is the last put of the lowest rank that
  // made one.
  template <class T>
  [[nodiscard]] T value(std::string_view name, std::optional<std::size_t> block = {}) const {
    if constexpr (std::is_same_v<T, std::string>) {
      const std::span<const std::byte> text = value(name, string_type, block);
      return {reinterpret_cast<const char*>(text.data()), text.size()};
    } else {
      return element<T>(value(name, type_of<T>, block).data());
    }
  }

  // Unaligned, and valid until end_step.
  [[nodiscard]] std::span<const std::byte> value(std::string_view name, Type type,
                                                 std::optional<std::size_t> block = {}) const;

  // The attributes as they stood at the step in hand, or at the last one; after end_of_stream, as
  // the writer left them. Sorted by name.
  [[nodiscard]] std::span<const Attribute> attributes() const;
  // Null if there is no such attribute.
  [[nodiscard]] const Attribute* find_attribute(std::string_view name) const;

  // T is an element type, std::string, or a std::vector of either. A single element can be read
  // as a vector too.
  template <class T>
  [[nodiscard]] T attribute(std::string_view name) const {
    return read_attribute(name, std::type_identity<T>{});
  }

  // These change exactly when variables() or attributes() may have, so that an adapter can keep
  // what it derived from them.
  [[nodiscard]] std::uint64_t variables_version() const;
  [[nodiscard]] std::uint64_t attributes_version() const;

  [[nodiscard]] int writer_ranks() const;
  [[nodiscard]] StepCounts counts() const;
  // The routes that this rank has used, by writer rank. They outlast close.
  [[nodiscard]] std::vector<Route> routes() const;

 private:
  template <class T>
  static T element(const std::byte* bytes) {
    T result;
    std::memcpy(&result, bytes, sizeof result);
    return result;
  }

  template <class T>
  T read_attribute(std::string_view name, std::type_identity<T> /*single*/) const {
    if constexpr (std::is_same_v<T, std::string>)
      return checked_attribute(name, string_type, true).strings.front();
    else
      return element<T>(checked_attribute(name, type_of<T>, true).data.data());
  }

  template <class T>
  std::vector<T> read_attribute(std::string_view name,
                                std::type_identity<std::vector<T>> /*list*/) const {
    if constexpr (std::is_same_v<T, std::string>) {
      return checked_attribute(name, string_type, false).strings;
    } else {
      const std::vector<std::byte>& data = checked_attribute(name, type_of<T>, false).data;
      std::vector<T> list;
      for (std::size_t at = 0; at < data.size(); at += sizeof(T))
        list.push_back(element<T>(&data[at]));
      return list;
    }
  }

  [[nodiscard]] const Attribute& checked_attribute(std::string_view name, Type type,
                                                   bool single) const;

  friend stream::ReaderAccess;
  class Impl;
  explicit Reader(std::unique_ptr<Impl> impl);
  [[nodiscard]] Impl& impl() const;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
