#include "reactor/process/cpu_quota.h"

#include <gtest/gtest.h>

#include <map>

namespace reactor {
namespace {

std::optional<std::size_t> get_quota_from(std::map<std::string, std::string> files) {
  return get_cpu_quota([&files](const std::string& path) { return files[path]; });
}

TEST(CpuQuota, IsMinimumOfAncestorsRoundedUp) {
  EXPECT_EQ(get_quota_from({{"/proc/self/cgroup", "0::/a/b/c\n"},
                            {"/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n"},
                            {"/sys/fs/cgroup/a/b/cpu.max", "250000 100000\n"},
                            {"/sys/fs/cgroup/a/cpu.max", "800000 100000\n"}}),
            3);
}

TEST(CpuQuota, IsReadFromRootInContainer) {
  EXPECT_EQ(get_quota_from({{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/cpu.max", "5000 100000\n"}}), 1);
  EXPECT_EQ(get_quota_from({{"/proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n"},
                            {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                            {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            2);
}

TEST(CpuQuota, IsNullWithoutLimit) {
  EXPECT_EQ(get_quota_from({}), std::nullopt);
  EXPECT_EQ(get_quota_from({{"/proc/self/cgroup", "4:cpu:/\n"},
                            {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                            {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
}

}  // namespace
}  // namespace reactor
