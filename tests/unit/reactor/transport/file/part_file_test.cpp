#include "reactor/transport/file/part_file.h"

#include <gtest/gtest.h>
#include <sys/xattr.h>

#include <filesystem>
#include <fstream>

#include "reactor/base/error.h"
#include "reactor/base/read_file.h"

namespace reactor {
namespace {

class PartFileTest : public testing::Test {
 protected:
  using enum PartFile::OnExisting;

  ~PartFileTest() override { std::filesystem::remove_all(directory); }

  static std::string create_directory() {
    std::string pattern = testing::TempDir() + "part-file-XXXXXX";
    return mkdtemp(pattern.data());
  }

  int get_open_error(PartFile::OnExisting on_existing) const {
    try {
      const PartFile file(path, on_existing);
      return 0;
    } catch (const Error& error) {
      return error.code();
    }
  }

  std::string directory = create_directory();
  std::string path = directory + "/file";
  std::string part_path = path + ".part";
};

TEST_F(PartFileTest, KeepsAPrefixAndRenamesAtTheCommit) {
  std::ofstream(part_path) << "abcXXX";
  PartFile file(path, fail);
  EXPECT_EQ(file.size(), 6U);
  file.write_tail(3, "d");
  EXPECT_FALSE(std::filesystem::exists(path));
  file.commit();
  EXPECT_EQ(read_file(path), "abcd");
  EXPECT_FALSE(std::filesystem::exists(part_path));
}

TEST_F(PartFileTest, IsLockedAndLeavesNothingIfUnused) {
  {
    const PartFile file(path, fail);
    EXPECT_EQ(get_open_error(fail), EWOULDBLOCK);
    EXPECT_TRUE(std::filesystem::exists(part_path));
  }
  EXPECT_TRUE(std::filesystem::is_empty(directory));
}

TEST_F(PartFileTest, NeverWritesThroughAHardLink) {
  std::ofstream(path) << "keep";
  EXPECT_EQ(get_open_error(fail), EEXIST);
  std::filesystem::create_hard_link(path, part_path);
  EXPECT_EQ(get_open_error(replace), kNotRegularFile);
  EXPECT_EQ(read_file(path), "keep");
}

TEST_F(PartFileTest, DoesNotCommitAFileThatAnotherProcessHasResizedOrReplaced) {
  PartFile file(path, fail);
  file.write_tail(0, "data");
  std::ofstream(part_path, std::ios::app) << "!";
  EXPECT_THROW(file.commit(), Error);
  std::filesystem::remove(part_path);
  std::ofstream(part_path) << "fake";
  EXPECT_THROW(file.commit(), Error);
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(PartFileTest, StaysWritableUntilItReplacesAReadOnlyFile) {
  using std::filesystem::perms;
  std::ofstream(path) << "old";
  std::filesystem::permissions(path, perms{0440});
  PartFile file(path, replace);
  EXPECT_EQ(std::filesystem::status(part_path).permissions(), perms{0640});
  file.commit();
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms{0440});
}

TEST_F(PartFileTest, TakesTheAclOfTheFileThatItReplaces) {
  using namespace std::string_view_literals;
  // user::rw- user:0:rw- group::--- mask::rw- other::---
  constexpr std::string_view kAcl =
      "\2\0\0\0\1\0\6\0\xff\xff\xff\xff\2\0\6\0\0\0\0\0\4\0\0\0\xff\xff\xff\xff"
      "\x10\0\6\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff"sv;
  constexpr const char* kName = "system.posix_acl_access";
  std::ofstream(path) << "old";
  if (setxattr(path.c_str(), kName, kAcl.data(), kAcl.size(), 0) < 0) GTEST_SKIP() << "the file system has no ACLs";
  PartFile(path, replace).commit();
  std::string acl(kAcl.size(), '\0');
  getxattr(path.c_str(), kName, acl.data(), acl.size());
  EXPECT_EQ(acl, kAcl);
  EXPECT_EQ(read_file(path), "");
}

TEST_F(PartFileTest, RejectsAPartOfAnotherUser) {
  std::ofstream(part_path) << "planted";
  if (chown(part_path.c_str(), geteuid() + 1, getegid()) < 0) GTEST_SKIP() << "only root can change an owner";
  EXPECT_EQ(get_open_error(fail), EPERM);
}

}  // namespace
}  // namespace reactor
