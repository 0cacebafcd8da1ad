// Publishes one step with awkward names and every kind of attribute, until its input ends.
#include <iostream>
#include <limits>
#include <sluice/sluice.hpp>

int main() try {
  sluice::Writer writer(
      "odd",
      {{"RendezvousReaderCount", "0"}, {"NetworkInterface", "lo"}, {"ReserveQueueLimit", "1"}});
  writer.set_attribute("title\x1b[2J", "one\ntwo \xff \xc2\x9b");
  writer.set_attribute("names", std::vector<std::string>{"a", "b"});
  writer.set_attribute("tenth", 0.1F);
  writer.set_attribute("nan", std::numeric_limits<double>::quiet_NaN());
  writer.set_attribute("largest", std::numeric_limits<std::uint64_t>::max());
  writer.set_attribute("small", std::int8_t{-3});
  writer.set_attribute("letter", 'x');
  writer.set_attribute("root", std::complex<long double>(0.5, -1));
  writer.set_attribute("record", std::array<unsigned char, 3>{1, 0xab, 0});
  writer.set_attribute("long list", std::vector<int>(100, 7));
  writer.set_attribute("empty list", std::vector<double>());

  const sluice::Type foreign{sluice::Element::long_double, 16, 106};
  const std::vector<std::byte> zeros(foreign.size);
  writer.set_attribute({"foreign", foreign, false, zeros, {}});

  const std::vector<float> cells(12);
  writer.begin_step();
  writer.put<float>("température", {6, 4}, {{0, 0}, {3, 4}}, cells);
  writer.put<float>("température", {6, 4}, {{3, 0}, {3, 4}}, cells);
  writer.put_local<float>("\x1b]0;title\x07\"\\", {12}, cells);
  writer.put_value("bad\xff\xfe", "text");
  writer.put({.name = "bookkeeping",
              .kind = sluice::Kind::value,
              .type = sluice::string_type,
              .auxiliary = true},
             zeros);
  writer.end_step();
  sluice::log_warning("odd\x1b", "one\ntwo");
  std::cout << "ready" << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  writer.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
