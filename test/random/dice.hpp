// Seeded choices between pieces of source text.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace kiln::test {

using Text = std::string;
using Texts = std::vector<Text>;

/// Braces fix the order in which the parts draw their random numbers, which a chain of + would not.
inline Text join(std::initializer_list<Text> parts) {
  Text text;
  for (const Text &part : parts)
    text += part;
  return text;
}

class Dice {
public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint64_t bits() { return random_(); }
  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  bool oneIn(unsigned n) { return below(n) == 0; }
  Text number(unsigned limit) { return std::to_string(below(limit)); }
  Text pick(const Texts &choices) { return choices[below(choices.size())]; }

private:
  std::mt19937_64 random_;
};

} // namespace kiln::test
