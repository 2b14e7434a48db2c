// CRC32C through ISA-L, which picks the processor's fastest instructions at run time.
#include "store/checksum.hpp"

#include <isa-l/crc.h>

namespace oarlock::store {

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

}  // namespace oarlock::store
