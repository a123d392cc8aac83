// The fields of std::format, as kiln::print takes them.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <optional>

namespace kiln {

/// The most that a width or a precision may be.
inline constexpr unsigned widestField = 1'000'000;

/// {[value][:[[fill]align][sign][#][0][width][.precision][L][type]]}
struct FormatField {
  struct Size {
    unsigned number = 0;
    bool isIndex = false; ///< Of the value that gives the size.
  };

  unsigned value = 0;
  std::string fill;
  char align = 0;
  char sign = 0;
  bool alternate = false;
  bool zeros = false;
  std::optional<Size> width;
  std::optional<Size> precision;
  bool localized = false;
  char type = 0;

  /// Whether std::format takes this field for a value with the given letter of <kiln/print.hpp>.
  bool suits(char kind) const;
};

/// Reads the fields of one format in their order.
class FieldReader {
public:
  /// Removes the field with which `format` starts. A failure is an llvm::StringError that goes on from
  /// "prints with".
  llvm::Expected<FormatField> take(llvm::StringRef &format);

private:
  unsigned takeIndex(llvm::StringRef &format);
  std::optional<FormatField::Size> takeSize(llvm::StringRef &format);

  unsigned nextIndex = 0;
  bool hasPositions = false;
  bool isMalformed = false;
};

/// A format that prints the text as it is.
std::string escapeBraces(llvm::StringRef text);

/// The character with which a text starts, or its first byte if that is not UTF-8.
llvm::StringRef firstCharacter(llvm::StringRef text);

/// The text as "{:?}" shows it between the given quotes.
std::string quoted(llvm::StringRef text, char quote);

} // namespace kiln
