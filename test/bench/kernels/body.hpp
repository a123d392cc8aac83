#pragma once

struct alignas(16) Body {
  float x, y, z, mass;
};
