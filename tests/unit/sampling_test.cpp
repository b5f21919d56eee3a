// When to sample more, and when to warn, on made-up samples.
#include <gmock/gmock.h>

#include "sweep/load_watch.hpp"
#include "sweep/settling.hpp"

namespace gpuworth {
namespace {

Record sampled(Kind kind, std::vector<double> seconds) {
  return {.kind = kind, .status = Status::ok, .seconds = std::move(seconds)};
}

using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST(Settling, StopsAtAClearWinLossOrTie) {
  const Record cpu = sampled(Kind::cpu, {10, 10.1, 9.9, 10.2, 10});
  for (const double scale : {0.4, 1.02, 2.5}) {
    const Record gpu = sampled(Kind::gpu, {10 * scale, 10.1 * scale, 9.9 * scale, 10 * scale, 10.2 * scale});
    EXPECT_THAT(unsettled_records({&cpu, &gpu}), IsEmpty()) << scale;
  }
}

TEST(Settling, SamplesOnlyThoseThatCanChangeTheAnswer) {
  const Record fast = sampled(Kind::cpu, {10, 12, 9, 11, 10}),
               slow = sampled(Kind::cpu, {30, 50, 40, 31, 33});
  const Record gpu = sampled(Kind::gpu, {8, 9, 8.5, 11, 8});
  EXPECT_THAT(unsettled_records({&fast, &slow, &gpu}), UnorderedElementsAre(&fast, &gpu));
}

TEST(Settling, WantsANarrowWinToLast) {
  for (const std::size_t samples : {5, 12}) {
    const Record cpu = sampled(Kind::cpu, std::vector<double>(samples, 10));
    const Record gpu = sampled(Kind::gpu, std::vector<double>(samples, 7));
    EXPECT_EQ(unsettled_records({&cpu, &gpu}).empty(), samples == 12);
  }
}

TEST(Settling, OutgrowsAnOutlier) {
  const Record cpu = sampled(Kind::cpu, std::vector<double>(15, 10));
  Record gpu = sampled(Kind::gpu, {5, 5, 20, 5, 5});
  EXPECT_EQ(unsettled_records({&cpu, &gpu}).size(), 2U);
  gpu.seconds.resize(12, 5);
  EXPECT_THAT(unsettled_records({&cpu, &gpu}), IsEmpty());
}

TEST(Settling, SteadiesALoneCpuOnlyIfItIsNoisy) {
  const Record steady = sampled(Kind::cpu, {10, 10, 10.1}), noisy = sampled(Kind::cpu, {5, 7, 9});
  EXPECT_THAT(unsettled_records({&steady}), IsEmpty());
  EXPECT_THAT(unsettled_records({&steady, &noisy}), UnorderedElementsAre(&noisy));
}

TEST(LoadWatch, WarnsOfRealLoadOnly) {
  LoadWatch watch({0, 100}, 4);
  watch.add({0.01, 100.02});  // the kernel's rounding
  watch.add({6, 100.6});
  EXPECT_EQ(watch.warning(), std::nullopt);
  watch.add({8, 103.6});
  EXPECT_THAT(watch.warning().value_or(""), testing::HasSubstr("1.5 of 4 cores busy during 25% of this run"));
}

}  // namespace
}  // namespace gpuworth
