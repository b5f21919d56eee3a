#include "platform/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <memory>
#include <system_error>

namespace gpuworth {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap empty_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

std::vector<int> one_of_each_core(hwloc_topology_t topology, hwloc_const_bitmap_t within) {
  std::vector<int> processors;
  const Bitmap usable = empty_bitmap();
  hwloc_obj_t core = nullptr;
  while ((core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core)) != nullptr) {
    hwloc_bitmap_and(usable.get(), core->cpuset, within);
    if (hwloc_bitmap_iszero(usable.get()) == 0) processors.push_back(hwloc_bitmap_first(usable.get()));
  }
  return processors;
}

// hwloc ranks kinds of core from slowest to fastest, and tells two favoured cores from their equals by a
// slightly higher clock. So the fast cores are all of the fastest kind's type, or else all but the slowest
// kind.
Bitmap performance_processors(hwloc_topology_t topology) {
  Bitmap fast = empty_bitmap();
  const Bitmap kind = empty_bitmap();
  const int kinds = hwloc_cpukinds_get_nr(topology, 0);
  std::string fastest_type;
  for (int i = kinds - 1; i > 0; --i) {
    int rank = -1;
    unsigned count = 0;
    hwloc_info_s* facts = nullptr;
    hwloc_cpukinds_get_info(topology, static_cast<unsigned>(i), kind.get(), &rank, &count, &facts, 0);
    const auto* fact = std::find_if(
        facts, facts + count, [](const hwloc_info_s& each) { return std::string(each.name) == "CoreType"; });
    const std::string type = fact == facts + count ? "" : fact->value;
    if (i == kinds - 1) fastest_type = type;
    if (rank >= 0 && type == fastest_type) hwloc_bitmap_or(fast.get(), fast.get(), kind.get());
  }
  return fast;
}

}  // namespace

std::vector<CoreSet> core_sets() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return {};
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology,
                                                                                 hwloc_topology_destroy);
  const Bitmap allowed = empty_bitmap();
  if (hwloc_topology_load(topology) != 0 || hwloc_get_cpubind(topology, allowed.get(), 0) != 0) return {};

  std::vector<CoreSet> sets;
  const std::vector<int> physical = one_of_each_core(topology, allowed.get());
  if (!physical.empty() && static_cast<int>(physical.size()) < hwloc_bitmap_weight(allowed.get())) {
    sets.push_back({"physical", physical});
  }
  hwloc_bitmap_and(allowed.get(), allowed.get(), performance_processors(topology).get());
  const std::vector<int> fast = one_of_each_core(topology, allowed.get());
  if (!fast.empty() && fast.size() < physical.size()) sets.push_back({"performance", fast});
  return sets;
}

void run_only_on(const std::vector<int>& processors) {
  std::vector<cpu_set_t> mask(static_cast<std::size_t>(std::ranges::max(processors)) / CPU_SETSIZE + 1);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const int processor : processors) CPU_SET_S(processor, bytes, mask.data());
  if (sched_setaffinity(0, bytes, mask.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run on the chosen cores");
  }
}

}  // namespace gpuworth
