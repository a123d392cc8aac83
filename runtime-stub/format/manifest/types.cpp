#include "runtime-stub/format/manifest/types.hpp"

#include "runtime-stub/format/requirements.hpp"

#include <charconv>

namespace kiln::detail {
namespace {

/// Takes the number that follows the last `separator` off the text.
template <class Number>
bool takeLastNumber(std::string_view &text, char separator, Number &number) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos)
    return false;
  const char *end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + at + 1, end, number);
  text = text.substr(0, at);
  return parsed.ec == std::errc() && parsed.ptr == end;
}

} // namespace

std::vector<DataField> leavesOf(const DataType &type) {
  std::vector<DataField> leaves;
  for (const DataField &field : type.fields) {
    std::string path = field.name;
    for (const std::uint64_t extent : field.extents)
      path += "[" + std::to_string(extent) + "]";
    if (field.kind != ArgKind::Struct) {
      leaves.push_back({field, path, {}, field.bitOffset, field.bitWidth});
      continue;
    }
    for (DataField &leaf : leavesOf(field)) {
      leaf.name.insert(0, path.empty() || leaf.name.starts_with('[') ? path : path + ".");
      leaf.bitOffset += field.bitOffset;
      leaves.push_back(std::move(leaf));
    }
  }
  return leaves;
}

std::string spellLeaf(const DataField &leaf) {
  std::string text = leaf.kind == ArgKind::Pointer ? "bits64" : spelling(leaf.element);
  if (leaf.element == ElementType::Bits)
    text += std::to_string(8 * std::uint64_t{leaf.size});
  return leaf.bitWidth == 0 ? text : text + ":" + std::to_string(leaf.bitWidth);
}

std::optional<DataField> parseLeaf(std::string_view text) {
  DataField leaf;
  if (!takeLastNumber(text, ' ', leaf.bitOffset) || text.find(' ') == std::string_view::npos)
    return std::nullopt;
  leaf.name = text.substr(0, text.rfind(' '));
  text.remove_prefix(leaf.name.size() + 1);
  if (text.find(':') != std::string_view::npos && !takeLastNumber(text, ':', leaf.bitWidth))
    return std::nullopt;
  const std::size_t digits = std::min(text.find_first_of("0123456789"), text.size());
  const auto element = named<ElementType>(elementTypeNames, text.starts_with("bits") ? "bits" : text);
  std::uint32_t bits = 8;
  std::from_chars(text.data() + digits, text.data() + text.size(), bits);
  if (!element)
    return std::nullopt;
  leaf.element = *element;
  leaf.size = bits / 8;
  return leaf;
}

} // namespace kiln::detail
