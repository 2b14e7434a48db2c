// Vectors in a file that has no name, and so goes with the last process that has it open.
#pragma once

#include "arrays/source.hpp"

namespace oarlock::r {

inline constexpr std::string_view shared_reference = "shared-1";

/// Copies atomic vectors, none of them empty, into one such file.
std::vector<std::shared_ptr<Source>> share_vectors(const cpp11::list& vectors);

/// Throws Error if no process that the reference names still has the file.
std::shared_ptr<Source> open_shared(const Reference& reference, SEXPTYPE type,
                                    std::uint64_t length);

}  // namespace oarlock::r
