// Operations that a whole subgroup or a whole group performs together. `op` must be associative; values are
// combined in the order of their lanes or items, so it need not commute.
#pragma once

#include <kiln/item.hpp>

#include <kiln/detail/hide_macros.h>

// The compiler replaces these. They are not for users.
extern "C" {
unsigned __kiln_subgroup_shuffle(unsigned value, unsigned lane) noexcept;
unsigned long long __kiln_subgroup_ballot(bool predicate) noexcept;
}

#ifdef __KILN__
#define KILN_DETAIL_LOCAL [[kiln::local]]
#else
#define KILN_DETAIL_LOCAL
#endif

namespace kiln {

struct plus {
  template <class T>
  constexpr T operator()(const T &a, const T &b) const {
    return static_cast<T>(a + b);
  }
};
struct minimum {
  template <class T>
  constexpr T operator()(const T &a, const T &b) const {
    return b < a ? b : a;
  }
};
struct maximum {
  template <class T>
  constexpr T operator()(const T &a, const T &b) const {
    return a < b ? b : a;
  }
};

/// The `value` of the item in `lane`, which may differ between items and must be below subgroup_size().
template <class T>
T subgroup_shuffle(T value, size_t lane) {
  static_assert(__is_trivially_copyable(T), "only trivially copyable values can be shuffled");
  unsigned words[(sizeof(T) + 3) / 4]{};
  __builtin_memcpy(words, &value, sizeof(T));
  for (unsigned &word : words)
    word = __kiln_subgroup_shuffle(word, static_cast<unsigned>(lane));
  __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
  return value;
}

/// The `value` of the item in `lane`, which is the same for all items.
template <class T>
T subgroup_broadcast(T value, size_t lane = 0) {
  return subgroup_shuffle(value, lane);
}

/// A mask in which bit i is the predicate of lane i.
inline unsigned long long subgroup_ballot(bool predicate) { return __kiln_subgroup_ballot(predicate); }

template <class T, class Op = plus>
T subgroup_inclusive_scan(T value, Op op = {}) {
  const unsigned lane = __kiln_subgroup_lane();
  for (unsigned distance = 1; distance < __kiln_subgroup_size(); distance *= 2) {
    const T earlier = subgroup_shuffle(value, lane >= distance ? lane - distance : lane);
    if (lane >= distance)
      value = op(earlier, value);
  }
  return value;
}

/// Lane 0 gets `first`; the others get it combined with the values of the lanes before them.
template <class T, class Op = plus>
T subgroup_exclusive_scan(T value, T first = T{}, Op op = {}) {
  const unsigned lane = __kiln_subgroup_lane();
  const T earlier = subgroup_shuffle(subgroup_inclusive_scan(value, op), lane > 0 ? lane - 1 : 0);
  return lane > 0 ? static_cast<T>(op(first, earlier)) : first;
}

template <class T, class Op = plus>
T subgroup_reduce(T value, Op op = {}) {
  return subgroup_shuffle(subgroup_inclusive_scan(value, op), subgroup_size() - 1);
}

inline bool subgroup_any(bool predicate) {
  // A ballot has only 64 lanes, and some OpenCL devices have more.
  if (__kiln_subgroup_size() > 64)
    return subgroup_reduce(predicate, maximum{});
  return subgroup_ballot(predicate) != 0;
}
inline bool subgroup_all(bool predicate) { return !subgroup_any(!predicate); }

namespace detail {

inline unsigned group_rank() {
  return static_cast<unsigned>(local_id(0) + local_size(0) * (local_id(1) + local_size(1) * local_id(2)));
}

template <class T>
struct group_scan_result {
  T inclusive;
  T earlier; ///< The inclusive value of the item before; meaningless for the first item.
  T total;
};

/// Scans in rounds of 256 items, so that its local memory does not depend on the group's size.
template <class T, class Op>
group_scan_result<T> group_scan(T value, Op op) {
  static_assert(__is_trivially_copyable(T), "only trivially copyable values can be combined");
  constexpr unsigned round = 256;
  KILN_DETAIL_LOCAL alignas(T) unsigned char storage[round * sizeof(T)];
  T *const slots = reinterpret_cast<T *>(storage);
  const auto items = static_cast<unsigned>(local_size(0) * local_size(1) * local_size(2));
  group_scan_result<T> result{value, value, value};
  for (unsigned base = 0; base < items; base += round) {
    const unsigned count = items - base < round ? items - base : round;
    const unsigned slot = group_rank() - base;
    const bool mine = slot < count;
    if (slot == 0 && base > 0)
      result.inclusive = op(result.total, value);
    if (mine)
      slots[slot] = result.inclusive;
    barrier();
    for (unsigned distance = 1; distance < count; distance *= 2) {
      if (mine && slot >= distance)
        result.inclusive = op(slots[slot - distance], result.inclusive);
      barrier();
      if (mine)
        slots[slot] = result.inclusive;
      barrier();
    }
    if (mine)
      result.earlier = slot > 0 ? slots[slot - 1] : result.total;
    result.total = slots[count - 1];
    barrier();
  }
  return result;
}

} // namespace detail

// A group's items are in the order of their local ids, with dimension 0 fastest.

template <class T, class Op = plus>
T group_reduce(T value, Op op = {}) {
  return detail::group_scan(value, op).total;
}

template <class T, class Op = plus>
T group_inclusive_scan(T value, Op op = {}) {
  return detail::group_scan(value, op).inclusive;
}

/// The first item gets `first`; the others get it combined with the values of the items before them.
template <class T, class Op = plus>
T group_exclusive_scan(T value, T first = T{}, Op op = {}) {
  const T earlier = detail::group_scan(value, op).earlier;
  return detail::group_rank() > 0 ? static_cast<T>(op(first, earlier)) : first;
}

} // namespace kiln

#undef KILN_DETAIL_LOCAL

#include <kiln/detail/restore_macros.h>
