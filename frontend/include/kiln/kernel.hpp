// What a kernel can use. These headers include no standard header, so that a small source compiles fast.
// A host compiler can read them too, which lets one header define types for both sides.
#pragma once

#include <kiln/atomic.hpp>
#include <kiln/collectives.hpp>
#include <kiln/item.hpp>
#include <kiln/print.hpp>
#include <kiln/target.hpp>
#include <kiln/view.hpp>
