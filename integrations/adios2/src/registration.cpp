// Makes the engine known to ADIOS2 when the library is loaded.
#if __has_include(<adios2/plugin/PluginOperatorInterface.h>)
#include <adios2/plugin/PluginOperatorInterface.h>
#else
#include <adios2/operator/plugin/PluginOperatorInterface.h>
#endif

#include <cstdlib>

#include "reader_engine.hpp"
#include "writer_engine.hpp"

namespace sluice::adios {
namespace {

[[gnu::constructor]] void register_engine() {
  const core::IO::EngineFactoryEntry factory{core::IO::MakeEngine<ReaderEngine>,
                                             core::IO::MakeEngine<WriterEngine>};
  core::IO::RegisterEngine("sluice", factory);
  const char* replace = std::getenv("SLUICE_REPLACE_SST");  // NOLINT(concurrency-mt-unsafe)
  if (replace != nullptr && std::string_view(replace) == "1")
    core::IO::RegisterEngine("sst", factory);
}

// What the XML declares in order to have the library loaded.
class PlaceholderOperator final : public adios2::plugin::PluginOperatorInterface {
 public:
  using PluginOperatorInterface::PluginOperatorInterface;

  std::size_t Operate(const char* /*in*/, const Dims& /*start*/, const Dims& /*count*/,
                      adios2::DataType /*type*/, char* /*out*/) override {
    refuse();
  }
  std::size_t InverseOperate(const char* /*in*/, std::size_t /*size*/, char* /*out*/) override {
    refuse();
  }
  [[nodiscard]] bool IsDataTypeValid(adios2::DataType /*type*/) const override { return false; }

 private:
  [[noreturn]] static void refuse() {
    throw std::invalid_argument(
        "the sluice operator only loads the engine: do not add it to a variable");
  }
};

}  // namespace

extern "C" SLUICE_API adios2::plugin::PluginOperatorInterface* sluice_create_operator(
    const adios2::Params& parameters) {
  return new PlaceholderOperator(parameters);
}

extern "C" SLUICE_API void sluice_destroy_operator(
    adios2::plugin::PluginOperatorInterface* placeholder) {
  delete placeholder;
}

}  // namespace sluice::adios
