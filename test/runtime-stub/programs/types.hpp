#pragma once

namespace shapes {

struct Offset {
  int amount;
  char sign;
};

enum class Mode : short { Add, Replace };

} // namespace shapes

struct Link {
  int *target;
  const void *label; ///< Kernels only copy it.
  int value;
};
