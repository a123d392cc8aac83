#include "test/conformance/case.hpp"
