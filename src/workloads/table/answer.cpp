// Chooses the device, and totals what the ranks have done.
#include "table/answer.hpp"

#include "base/text/units.hpp"
#include "store/gpu/devices/fallback.hpp"
#include "table/gpu/gpu_scanner.hpp"
#include "table/groups/group_by.hpp"
#include "table/listing.hpp"

namespace oarlock::table {

void check_budget(const Query& query, std::uint64_t memory_bytes, unsigned ranks_on_host) {
  const std::uint64_t least =
      Scan::least_bytes(query) + (query.lists_rows ? mebibyte : Scan::least_bytes(query));
  if (memory_bytes >= least) return;
  throw_input_error("this query needs --memory {} or more",
                    format_size_flag(least * ranks_on_host));
}

Answer run_query(const Table& table, const Query& query, const QueryContext& context,
                 RowSink& sink) {
  const Stopwatch stopwatch;
  World& world = context.world;
  check_budget(query, context.memory_bytes, world.ranks_on_host());
  // Hosts that each import a file with another budget may cut it into other segments.
  const std::array<std::uint64_t, 3> own{table.rows(), table.segments(),
                                         table.data()->end_offset()};
  auto first = own;
  world.broadcast(first);
  if (first != own) {
    throw Error("the ranks have different tables; import the file once, and query the dataset");
  }
  // A GPU fails before any row is written, so the CPU can start afresh.
  const auto run_on = [&](const store::ChosenGpu& gpu) {
    Scan scan(table, query, context);
    const std::uint64_t rows =
        query.lists_rows ? list_rows(scan, sink) : group_rows(scan, gpu, sink);
    return Answer{rows, scan.bytes_read(), scan.segments_skipped(), 0,
                  gpu.device ? gpu.name : "cpu"};
  };
  Answer answer = store::run_with_fallback(
      store::choose_gpu(context.gpu, gpu_use_of(query), store::GpuPeers(world), context.load_gpus,
                        context.console),
      context.console, run_on);
  answer.bytes_read = world.all_reduce(answer.bytes_read);
  answer.seconds = stopwatch.seconds();
  return answer;
}

}  // namespace oarlock::table
