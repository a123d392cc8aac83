#include "runtime-stub/kiln-rt/npy.hpp"

#include "runtime-stub/format/text.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::rt {
namespace {

using detail::formatted;
using detail::Problem;

constexpr std::string_view npyMagic = "\x93NUMPY";
constexpr unsigned deepestRecord = 64;
constexpr std::size_t largestHeader = 1 << 20;

/// The parts of a Python dictionary, list or tuple, between its commas and colons. Nothing for other text.
std::vector<std::string_view> itemsOf(std::string_view literal) {
  std::vector<std::string_view> items;
  if (literal.find_first_of("{[(") != 0)
    return items;
  int depth = 0;
  char quote = 0;
  std::size_t start = 1;
  for (std::size_t i = 1; i < literal.size() && depth >= 0; ++i) {
    const char c = literal[i];
    if (quote != 0 || c == '\'' || c == '"') {
      i += quote != 0 && c == '\\' ? 1 : 0;
      quote = quote == 0 ? c : (c == quote ? '\0' : quote);
      continue;
    }
    depth += static_cast<int>(c == '{' || c == '[' || c == '(') -
             static_cast<int>(c == '}' || c == ']' || c == ')');
    if (depth < 0 || (depth == 0 && (c == ':' || c == ','))) {
      if (const std::string_view item = detail::trimmed(literal.substr(start, i - start)); !item.empty())
        items.push_back(item);
      start = i + 1;
    }
  }
  return items;
}

std::string_view unquoted(std::string_view text) {
  return text.size() > 2 ? text.substr(1, text.size() - 2) : "";
}

/// The text of a key's value in the header's dictionary; empty if it is not there.
std::string_view headerValue(std::string_view header, std::string_view key) {
  const std::vector<std::string_view> items = itemsOf(detail::trimmed(header));
  for (std::size_t i = 0; i + 1 < items.size(); i += 2)
    if (unquoted(items[i]) == key)
      return items[i + 1];
  return {};
}

std::string fromLatin1(std::string_view text) {
  std::string converted;
  for (const unsigned char c : text) {
    if (c >= 0x80)
      converted += static_cast<char>(0xC0 | c >> 6);
    converted += static_cast<char>(c < 0x80 ? c : 0x80 | (c & 0x3F));
  }
  return converted;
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

/// The bytes of a record's type or of one of its fields. 0 unless all are little-endian numbers, bools or
/// bytes.
std::size_t sizeOfField(std::string_view type, unsigned depth) {
  if (!type.starts_with('[')) {
    std::string_view code = unquoted(type);
    code.remove_prefix(code.find_first_of("<|=") == 0 ? 1 : 0);
    return code.find_first_of("biufcVS") == 0 ? detail::parseNumber(code.substr(1)).value_or(0) : 0;
  }
  std::size_t total = 0;
  for (const std::string_view field : itemsOf(type)) {
    const std::vector<std::string_view> parts = itemsOf(field); // Its name, its type and maybe its shape.
    std::size_t size = parts.size() < 2 || depth == deepestRecord ? 0 : sizeOfField(parts[1], depth + 1);
    std::vector<std::size_t> shape;
    std::size_t count = 1;
    if (size == 0 || (parts.size() > 2 && !parseShape(parts[2], shape, count)) ||
        __builtin_mul_overflow(size, count, &size) || __builtin_add_overflow(total, size, &total))
      return 0;
  }
  return total;
}

/// Sets the item size and the description. `swapSize` is the size of the numbers to reverse, or 0.
std::optional<Problem> readElementType(std::string_view descr, NpyArray &array, std::size_t &swapSize) {
  if (descr.starts_with('[')) {
    array.descr = descr;
    array.itemSize = sizeOfField(descr, 0);
    if (array.itemSize == 0)
      return Problem{"a record's fields must be little-endian numbers, bools, bytes or such records"};
    return std::nullopt;
  }
  std::string_view code = unquoted(descr);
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
  if (headerBytes > largestHeader)
    return Problem{"its header is larger than 1 MiB"};
  const std::string_view stored = file.substr(headerStart, headerBytes);
  const std::string header = version == 3 ? std::string(stored) : fromLatin1(stored);
  const std::string_view order = headerValue(header, "fortran_order");

  NpyArray array;
  array.data = file.substr(headerStart + headerBytes);
  std::size_t count = 0;
  std::size_t swapSize = 0;
  if (!parseShape(headerValue(header, "shape"), array.shape, count) || (order != "True" && order != "False"))
    return Problem{"its header has no valid 'shape' and 'fortran_order'"};
  if (auto problem = readElementType(headerValue(header, "descr"), array, swapSize))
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
