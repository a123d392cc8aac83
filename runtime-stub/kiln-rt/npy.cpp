#include "runtime-stub/kiln-rt/npy.hpp"

#include "targets/descriptor/text.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::rt {
namespace {

using detail::formatted;
using detail::Problem;

constexpr std::string_view npyMagic = "\x93NUMPY";

/// The text of a key's value in the header's dictionary; empty if it is not there.
std::string_view headerValue(std::string_view header, std::string_view key) {
  int depth = 0;
  char quote = 0;
  std::size_t start = 0;
  bool isWanted = false;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const char c = header[i];
    if (quote != 0 || c == '\'' || c == '"') {
      quote = quote == 0 ? c : (c == quote ? '\0' : quote);
      continue;
    }
    if (depth == 1 && (c == ':' || c == ',' || c == '}')) {
      const std::string_view text = detail::trimmed(header.substr(start, i - start));
      if (isWanted)
        return text;
      isWanted = c == ':' && text.size() == key.size() + 2 && text.substr(1, key.size()) == key;
      start = i + 1;
    }
    if (c == '{' || c == '[' || c == '(')
      start = depth++ == 0 ? i + 1 : start;
    else if (c == '}' || c == ']' || c == ')')
      --depth;
  }
  return {};
}

bool parseShape(std::string_view text, std::vector<std::size_t> &shape, std::size_t &count) {
  if (!text.starts_with('(') || !text.ends_with(')'))
    return false;
  count = 1;
  detail::Fields fields(text.substr(1, text.size() - 2), ',');
  for (std::string_view field; fields.next(field);) {
    field.remove_suffix(field.ends_with('L') ? 1 : 0); // Python 2 wrote that.
    if (field.empty())
      continue;
    const auto parsed = std::from_chars(field.data(), field.data() + field.size(), shape.emplace_back());
    if (parsed.ec != std::errc() || parsed.ptr != field.data() + field.size() ||
        __builtin_mul_overflow(count, shape.back(), &count))
      return false;
  }
  return shape.size() <= 64;
}

/// Sets the item size and the description. `swapSize` is the size of the numbers to reverse, or 0.
std::optional<Problem> readElementType(std::string_view descr, std::size_t count, NpyArray &array,
                                       std::size_t &swapSize) {
  if (descr.starts_with('[')) {
    if (descr.find("'>") != std::string_view::npos || descr.find("'|O") != std::string_view::npos)
      return Problem{"a structured type must be little-endian and hold no objects"};
    array.descr = descr;
    array.itemSize = count == 0 ? 1 : std::max<std::size_t>(array.data.size() / count, 1);
    return std::nullopt;
  }
  std::string_view code = descr.size() > 2 ? descr.substr(1, descr.size() - 2) : "";
  const bool isBigEndian = code.starts_with('>');
  code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
  array.itemSize = code.empty() ? 0 : detail::parseNumber(code.substr(1)).value_or(0);
  if (array.itemSize == 0 || code.find_first_of("biufcV") != 0)
    return Problem{"its element type " + std::string(descr) + " is not a number, a bool or a record"};
  array.descr =
      formatted("'%c%c%zu'", array.itemSize == 1 || code[0] == 'V' ? '|' : '<', code[0], array.itemSize);
  swapSize = isBigEndian && code[0] != 'V'
                 ? array.itemSize / (code[0] == 'c' && array.itemSize % 2 == 0 ? 2 : 1)
                 : 0;
  return std::nullopt;
}

std::string fromFortranOrder(const NpyArray &array) {
  std::string data(array.data.size(), '\0');
  const std::size_t count = data.size() / array.itemSize;
  for (std::size_t from = 0; from < count; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::size_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    array.data.copy(&data[to * array.itemSize], array.itemSize, from * array.itemSize);
  }
  return data;
}

} // namespace

std::string NpyArray::type() const {
  if (descr.starts_with('[') || descr[2] == 'V')
    return "struct";
  return descr[2] == 'b' ? "bool" : formatted("%c%zu", descr[2], itemSize * 8);
}

detail::Result<NpyArray> parseNpy(std::string_view file) {
  if (!file.starts_with(npyMagic) || file.size() < 12)
    return Problem{"it is not a .npy file"};
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3)
    return Problem{formatted("it has .npy version %d, and only 1 to 3 are known", version)};
  const std::size_t headerStart = version == 1 ? 10 : 12;
  std::size_t headerBytes = 0;
  for (std::size_t i = headerStart; i-- > 8;)
    headerBytes = headerBytes << 8 | static_cast<unsigned char>(file[i]);
  if (headerBytes > file.size() - headerStart)
    return Problem{"its header is cut short"};
  const std::string_view header = file.substr(headerStart, headerBytes);
  const std::string_view order = headerValue(header, "fortran_order");

  NpyArray array;
  array.data = file.substr(headerStart + headerBytes);
  std::size_t count = 0;
  std::size_t swapSize = 0;
  if (!parseShape(headerValue(header, "shape"), array.shape, count) || (order != "True" && order != "False"))
    return Problem{"its header has no valid 'shape' and 'fortran_order'"};
  if (auto problem = readElementType(headerValue(header, "descr"), count, array, swapSize))
    return *problem;
  if (array.data.size() / array.itemSize < count)
    return Problem{formatted("it is cut short: its shape has %zu elements, and its data %zu", count,
                             array.data.size() / array.itemSize)};
  array.data.resize(count * array.itemSize);
  for (std::size_t i = 0; swapSize > 1 && i < array.data.size(); i += swapSize)
    std::reverse(array.data.data() + i, array.data.data() + i + swapSize);
  if (order == "True")
    array.data = fromFortranOrder(array);
  return array;
}

std::string printNpy(const NpyArray &array) {
  std::string shape;
  for (const std::size_t extent : array.shape)
    shape.append(shape.empty() ? "" : ", ").append(std::to_string(extent));
  std::string header = "{'descr': " + array.descr + ", 'fortran_order': False, 'shape': (" + shape +
                       (array.shape.size() == 1 ? ",), }" : "), }");
  const bool isPlain = header.size() < 65000 &&
                       std::none_of(header.begin(), header.end(), [](char c) { return (c & 0x80) != 0; });
  const std::size_t lengthBytes = isPlain ? 2 : 4;
  header.append(63 - (8 + lengthBytes + header.size()) % 64, ' ').append("\n");
  std::string file(npyMagic);
  file += {isPlain ? '\1' : '\3', '\0'};
  for (std::size_t i = 0; i < lengthBytes; ++i)
    file += static_cast<char>(header.size() >> (8 * i));
  return file + header + array.data;
}

} // namespace kiln::rt
