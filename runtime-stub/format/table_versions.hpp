// Carries an embedded table from one release's layout to another's.
#pragma once

#include "runtime-stub/format/library_table.hpp"

namespace kiln::detail::table {

/// Whether these bytes start with the head of a table, of any version.
bool isTable(const void *table, std::size_t bytes);

/// Whether this release can use the table in place.
bool isCurrent(const Library &library);

/// A table of any version up to this one, laid out as `wanted`, which is `version` or 1. Version 1 is for the
/// stub of release 0.1, which ignores what it does not know. So a variant or a version that it would misuse
/// gets a demand that it cannot meet.
std::string inVersion(std::uint32_t wanted, const Library &library);

} // namespace kiln::detail::table
