// CRC32C through ISA-L, which picks the processor's fastest instructions at run time.
#include "store/checksum.hpp"

#include <isa-l/crc.h>

namespace oarlock::store {
namespace {

#ifdef __x86_64__
/// ISA-L 2.30 returns with the upper halves of the vector registers in use. Until they are cleared,
/// every SSE instruction of the thread must merge them into its result, which on an AMD EPYC made
/// arithmetic on doubles up to four times slower.
[[gnu::target("avx")]] void clear_upper_halves() {
  __builtin_ia32_vzeroupper();
}
#endif

}  // namespace

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  const std::uint32_t checksum = ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) clear_upper_halves();
#endif
  return checksum;
}

}  // namespace oarlock::store
