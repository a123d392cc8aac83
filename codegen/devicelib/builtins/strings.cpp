// The functions of <cstring> and <cwchar> that need no allocation, locale or state. The compiler expands
// memcpy, memmove and memset itself.

namespace {

using Size = decltype(sizeof(0));
using Byte = unsigned char;
constexpr Size unbounded = ~Size{0};

template <class T>
T *findFirst(const void *data, T value, Size count) {
  T *const items = static_cast<T *>(const_cast<void *>(data));
  for (Size i = 0; i < count; ++i)
    if (items[i] == value)
      return items + i;
  return nullptr;
}

template <class T>
Size lengthOf(const T *text, Size limit) {
  Size length = 0;
  while (length < limit && text[length] != 0)
    ++length;
  return length;
}

/// The length of the start of `text` whose characters are all in `set`, or all outside it.
Size spanOf(const char *text, const char *set, bool inside) {
  const Size members = lengthOf(set, unbounded);
  Size length = 0;
  while (text[length] != 0 && (findFirst(set, text[length], members) != nullptr) == inside)
    ++length;
  return length;
}

/// Copies at most `limit` characters, without the terminator, and returns their number.
Size copyText(char *to, const char *from, Size limit) {
  Size length = 0;
  for (; length < limit && from[length] != 0; ++length)
    to[length] = from[length];
  return length;
}

} // namespace

extern "C" {

int memcmp(const void *a, const void *b, Size count) {
  for (Size i = 0; i < count; ++i)
    if (const int difference = static_cast<const Byte *>(a)[i] - static_cast<const Byte *>(b)[i])
      return difference;
  return 0;
}

int bcmp(const void *a, const void *b, Size count) { return memcmp(a, b, count); }
void *memchr(const void *data, int value, Size count) {
  return findFirst(data, static_cast<Byte>(value), count);
}

void *memrchr(const void *data, int value, Size count) {
  Byte *const bytes = static_cast<Byte *>(const_cast<void *>(data));
  while (count-- > 0)
    if (bytes[count] == static_cast<Byte>(value))
      return bytes + count;
  return nullptr;
}

Size strlen(const char *text) { return lengthOf(text, unbounded); }
Size strnlen(const char *text, Size limit) { return lengthOf(text, limit); }

int strncmp(const char *a, const char *b, Size limit) {
  for (Size i = 0; i < limit; ++i)
    if (a[i] != b[i] || a[i] == 0)
      return static_cast<Byte>(a[i]) - static_cast<Byte>(b[i]);
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, unbounded); }

char *strchr(const char *text, int value) {
  for (; *text != static_cast<char>(value); ++text)
    if (*text == 0)
      return nullptr;
  return const_cast<char *>(text);
}

char *strrchr(const char *text, int value) {
  return static_cast<char *>(memrchr(text, value, strlen(text) + 1));
}

char *strstr(const char *text, const char *pattern) {
  const Size length = strlen(pattern);
  for (; strncmp(text, pattern, length) != 0; ++text)
    if (*text == 0)
      return nullptr;
  return const_cast<char *>(text);
}

Size strspn(const char *text, const char *set) { return spanOf(text, set, true); }
Size strcspn(const char *text, const char *set) { return spanOf(text, set, false); }

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text != 0 ? const_cast<char *>(text) : nullptr;
}

char *stpcpy(char *to, const char *from) {
  to += copyText(to, from, unbounded);
  *to = 0;
  return to;
}

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *strncpy(char *to, const char *from, Size count) {
  for (Size i = copyText(to, from, count); i < count; ++i)
    to[i] = 0;
  return to;
}

char *strncat(char *to, const char *from, Size limit) {
  char *const end = to + strlen(to);
  end[copyText(end, from, limit)] = 0;
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, unbounded); }

Size wcslen(const wchar_t *text) { return lengthOf(text, unbounded); }
wchar_t *wmemchr(const wchar_t *text, wchar_t value, Size count) { return findFirst(text, value, count); }

int wmemcmp(const wchar_t *a, const wchar_t *b, Size count) {
  for (Size i = 0; i < count; ++i)
    if (a[i] != b[i])
      return a[i] < b[i] ? -1 : 1;
  return 0;
}

} // extern "C"
