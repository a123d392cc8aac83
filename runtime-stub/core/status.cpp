#include "runtime-stub/core/status.hpp"

#include "runtime-stub/core/api.hpp"
#include "runtime-stub/core/thread_state.hpp"
#include "runtime-stub/format/text.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace kiln::stub {
namespace {

[[gnu::format(printf, 1, 0)]] void setMessage(const char *format, va_list values) {
  std::string message;
  detail::appendFormattedList(message, format, values);
  threadState().error.swap(message);
}

} // namespace

Status fail(Status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  setMessage(format, values);
  va_end(values);
  return status;
}

Status invalid(const char *format, ...) {
  va_list values;
  va_start(values, format);
  setMessage(format, values);
  va_end(values);
  return KILN_ERROR_INVALID_ARGUMENT;
}

Status driverFailure(const char *call, int code, const char *meaning, bool outOfMemory) {
  if (meaning == nullptr)
    meaning = outOfMemory ? "out of memory" : "an error";
  return fail(outOfMemory ? KILN_ERROR_OUT_OF_MEMORY : KILN_ERROR_DRIVER,
              code > 0xffff ? "%s failed with %s (%#x)" : "%s failed with %s (%d)", call, meaning, code);
}

void KeptFailure::keep(Status result) {
  if (status == KILN_OK && result != KILN_OK) {
    message = api::last_error();
    status = result;
  }
}

Status KeptFailure::report() {
  return status == KILN_OK ? KILN_OK : api::set_error(std::exchange(status, KILN_OK), message.c_str());
}

bool logging() {
  const char *setting = std::getenv("KILN_LOG");
  return setting != nullptr && setting[0] != '\0' && setting[0] != '0';
}

void log(const char *format, ...) {
  if (!logging())
    return;
  std::string line;
  va_list values;
  va_start(values, format);
  detail::appendFormattedList(line, format, values);
  va_end(values);
  std::fprintf(stderr, "kiln: %s\n", line.c_str());
}

void logIfFailed(const char *call, int code) {
  if (code != 0)
    log("%s failed (%d)", call, code);
}

const char *api::last_error() { return threadState().error.c_str(); }

Status api::set_error(Status status, const char *message) {
  return fail(status, "%s", message != nullptr ? message : "");
}

} // namespace kiln::stub
