#pragma once

#include <sluice/cohort.hpp>
#include <sluice/error.hpp>
#include <sluice/options.hpp>
#include <sluice/types.hpp>

namespace sluice {

enum class StepOutcome { queued, dropped };

// One block, for the untyped calls. Fill it in by name: later releases add members at the end.
struct PutRequest {
  std::string_view name;
  Kind kind = Kind::global_array;
  Type type;
  DimsView shape;  // global arrays
  DimsView start;  // global arrays
  DimsView count;  // arrays
  MemoryLayout memory;
  // Free text that readers see as Variable::tag, such as a record's fields. All blocks of a
  // variable have the same.
  std::string_view tag;
  // For an adapter's own bookkeeping: `sluice ls` and Python do not list such a variable.
  bool auxiliary = false;
  // A cudaStream_t: the copy follows the work that is queued on it. With none, a copy from GPU
  // memory follows all the work on its device.
  void* gpu_stream = nullptr;
};

// Publishes steps. One thread at a time may use it. Failures throw sluice::Error.
class SLUICE_API Writer {
 public:
  // Collective. Publishes the contact file NAME.sluice and waits for RendezvousReaderCount readers.
  explicit Writer(std::string_view name, const Options& options = {},
                  std::shared_ptr<Cohort> cohort = nullptr);
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  // Waits for nobody. Without close, readers get an error in place of the end of the stream.
  ~Writer();

  void begin_step();
  // Collective. Publishes the step; with a full queue it blocks, or drops the step.
  StepOutcome end_step();
  // Discards what this rank has put since begin_step. Every rank must, or the next collective
  // fails.
  void cancel_step();
  // For a rank that could not put all that it should have. The open step's end_step will throw the
  // first such cause on every rank, and discard the step.
  void spoil_step(const Error& cause);
  // Collective. Waits until the readers have released their steps. A second call does nothing.
  void close();

  // Copies a block of a global array, from host or GPU memory. See PutRequest for `gpu_stream`.
  template <Storable T>
  void put(std::string_view name, const Dims& shape, const Box& box, std::span<const T> data,
           void* gpu_stream = nullptr) {
    put(global<T>(name, shape, box, gpu_stream), std::as_bytes(data));
  }

  // A block to fill in place. It is uninitialised, and valid until end_step.
  template <Storable T>
  std::span<T> allocate(std::string_view name, const Dims& shape, const Box& box) {
    return typed<T>(allocate(global<T>(name, shape, box)));
  }

  template <Storable T>
  void put_local(std::string_view name, const Dims& count, std::span<const T> data,
                 void* gpu_stream = nullptr) {
    put(local<T>(name, count, gpu_stream), std::as_bytes(data));
  }

  template <Storable T>
  std::span<T> allocate_local(std::string_view name, const Dims& count) {
    return typed<T>(allocate(local<T>(name, count)));
  }

  // Any ranks may put a value. Each put is a block. By default readers get the last put of the
  // lowest rank that made one.
  template <Storable T>
  void put_value(std::string_view name, const T& value) {
    put({.name = name, .kind = Kind::value, .type = type_of<T>},
        std::as_bytes(std::span(&value, 1)));
  }

  void put_value(std::string_view name, std::string_view text) {
    put({.name = name, .kind = Kind::value, .type = string_type}, std::as_bytes(std::span(text)));
  }

  void put(const PutRequest& request, std::span<const std::byte> data);
  // Arrays only, with the default memory layout. Aligned to 64 bytes.
  std::span<std::byte> allocate(const PutRequest& request);

  // Changes the shape of a global array that this rank has put in the open step. Its blocks must
  // fit, and later puts give the new shape.
  void reshape(std::string_view name, DimsView shape);

  // Attributes take effect with the next end_step or close, and last until changed or removed. Any
  // rank may set one; if several do in one step, the lowest rank wins.
  void set_attribute(const Attribute& attribute);
  void remove_attribute(std::string_view name);

  template <Storable T>
  void set_attribute(std::string_view name, const T& value) {
    set_attribute(attribute_of(name, std::span(&value, 1), false));
  }

  template <Storable T>
  void set_attribute(std::string_view name, const std::vector<T>& list) {
    set_attribute(attribute_of(name, std::span(list), true));
  }

  template <Storable T, std::size_t Extent>
  void set_attribute(std::string_view name, std::span<T, Extent> list) {
    set_attribute(attribute_of(name, std::span<const T>(list), true));
  }

  void set_attribute(std::string_view name, std::string_view text) {
    set_attribute({std::string(name), string_type, false, {}, {std::string(text)}});
  }

  void set_attribute(std::string_view name, const std::vector<std::string>& list) {
    set_attribute({std::string(name), string_type, true, {}, list});
  }

  // The number of the open step, or of the next one. Dropped steps have numbers too.
  [[nodiscard]] std::uint64_t step() const;
  // Whether spoil_step was called or a put has failed for want of resources or in a GPU's driver,
  // so that end_step will throw on every rank. A rank that gives up on such a step should still
  // call end_step, which tells the others why.
  [[nodiscard]] bool step_is_spoiled() const;
  // As of the last collective call, and the same on every rank.
  [[nodiscard]] StepCounts counts() const;
  // The bytes that this rank holds for steps that are published and not yet freed.
  [[nodiscard]] std::uint64_t staged_bytes() const;
  // After close: the folder of the steps that a reader missed by dying, or nothing.
  [[nodiscard]] const std::string& recording() const;

 private:
  template <class T>
  static PutRequest global(std::string_view name, const Dims& shape, const Box& box,
                           void* gpu_stream = nullptr) {
    return {.name = name,
            .type = type_of<T>,
            .shape = shape,
            .start = box.start,
            .count = box.count,
            .gpu_stream = gpu_stream};
  }

  template <class T>
  static PutRequest local(std::string_view name, const Dims& count, void* gpu_stream = nullptr) {
    return {.name = name,
            .kind = Kind::local_array,
            .type = type_of<T>,
            .count = count,
            .gpu_stream = gpu_stream};
  }

  template <class T>
  static std::span<T> typed(std::span<std::byte> bytes) {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <class T>
  static Attribute attribute_of(std::string_view name, std::span<const T> elements, bool is_list) {
    const std::span<const std::byte> bytes = std::as_bytes(elements);
    return {std::string(name), type_of<T>, is_list, {bytes.begin(), bytes.end()}, {}};
  }

  class Impl;
  [[nodiscard]] Impl& impl() const;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
