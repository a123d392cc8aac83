#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <unistd.h>

namespace kiln::test {

/// What `action` writes to standard output or standard error, and has flushed by its end.
std::string writtenTo(std::FILE *stream, const auto &action) {
  std::FILE *const capture = std::tmpfile();
  if (capture == nullptr)
    throw std::runtime_error("cannot create a temporary file");
  std::fflush(stream);
  const int original = dup(fileno(stream));
  dup2(fileno(capture), fileno(stream));
  action();
  dup2(original, fileno(stream));
  close(original);
  std::string text;
  std::fseek(capture, 0, SEEK_SET);
  for (int c = std::fgetc(capture); c != EOF; c = std::fgetc(capture))
    text += static_cast<char>(c);
  std::fclose(capture);
  return text;
}

} // namespace kiln::test
