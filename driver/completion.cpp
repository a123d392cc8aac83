#include "driver/completion.hpp"

#include "runtime-stub/format/presets.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace kiln {
using namespace llvm;
namespace {

constexpr const char *bashScript = R"(_kiln() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" completion --words "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _kiln kiln
)";

constexpr const char *zshScript = R"script(#compdef kiln
_kiln() {
  local -a offers
  offers=(${(f)"$("${words[1]}" completion --words "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ${#offers} )); then compadd -- "${offers[@]}"; else _files; fi
}
if [[ ${funcstack[1]} == _kiln ]]; then _kiln "$@"; else compdef _kiln kiln; fi
)script";

constexpr const char *fishScript = R"(function __kiln_offers
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l offers ($words[1] completion --words $words[2..] "$last" 2>/dev/null)
    string join \n -- $offers
    test (count $offers) -gt 0
end
complete -c kiln -f -n '__kiln_offers >/dev/null' -a '(__kiln_offers)'
)";

std::vector<std::string> valuesOf(const CommandSyntax::Option &option) {
  std::vector<std::string> values;
  if (option.value == "T") {
    values.emplace_back(detail::portableSetName);
    for (const detail::Preset &preset : detail::presets())
      values.emplace_back(preset.name);
  } else if (StringRef(option.value).contains('|')) {
    for (const StringRef word : split(option.value, '|'))
      values.push_back(word.str());
  }
  return values;
}

/// What may stand after `before`, where the user has typed `last`.
std::vector<std::string> offersAfter(ArrayRef<std::string> before, StringRef last,
                                     ArrayRef<CommandSyntax> commands) {
  std::vector<std::string> offers;
  for (const CommandSyntax &command : commands) {
    if (before.empty() && !command.name.empty())
      offers.push_back(command.name);
    if (command.name != (before.empty() ? "" : before.front()))
      continue;
    for (const CommandSyntax::Option &option : command.options) {
      if (!before.empty() && !option.value.empty() && option.name == before.back())
        return valuesOf(option);
      if (option.name.empty())
        append_range(offers, valuesOf(option));
      else if (last.starts_with("-"))
        offers.push_back(option.name);
    }
  }
  return offers;
}

} // namespace

std::string complete(const CompletionRequest &request) {
  if (!request.shell.empty())
    return request.shell == "bash" ? bashScript : request.shell == "zsh" ? zshScript : fishScript;

  // Bash makes three words of "--fp64=skip", and the other shells one.
  std::vector<std::string> before = request.words;
  std::string last = before.empty() || before.back() == "=" ? "" : before.back();
  before.resize(std::max<size_t>(before.size(), 1) - 1);
  std::erase(before, "=");
  std::string prefix;
  if (const size_t equals = last.find('='); last.starts_with("--") && equals != std::string::npos) {
    before.push_back(last.substr(0, equals));
    prefix = last.substr(0, equals + 1);
  }
  std::string lines;
  for (const std::string &offer : offersAfter(before, last, request.commands))
    if (const std::string word = prefix + offer; word.starts_with(last))
      lines += word + "\n";
  return lines;
}

} // namespace kiln
