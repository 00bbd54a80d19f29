#include "litefit/files.h"

#include <filesystem>
#include <fstream>

#include "proto/wire.h"
#include "tests/core/test_support.h"

namespace litefit::client {
namespace {

namespace fs = std::filesystem;

class FilesTest : public testing::Test {
 protected:
  FilesTest() {
    fs::create_directory(folder_);
    std::ofstream(path_) << "earlier";
  }
  ~FilesTest() override { fs::remove_all(folder_); }

  std::string Contents() const {
    const InputFile file = Unwrap(InputFile::Open(path_));
    std::string bytes;
    EXPECT_THAT(file.Read(0, file.size(), bytes), IsOk());
    return bytes;
  }
  int FileCount() const { return std::distance(fs::directory_iterator(folder_), {}); }

  const fs::path folder_ = fs::temp_directory_path() / ("litefit-" + wire::NewRequestId());
  const fs::path path_ = folder_ / "file";
};

TEST_F(FilesTest, AnAbandonedOutputLeavesNoTrace) {
  EXPECT_THAT(Unwrap(OutputFile::Create(path_))->Append(std::string(1 << 20, 'x')), IsOk());
  EXPECT_EQ(Contents(), "earlier");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(FilesTest, AnOutputHoldsWhatFollowedTheLastClear) {
  const auto output = Unwrap(OutputFile::Create(path_));
  ASSERT_THAT(output->Append(std::string(1 << 20, 'x')), IsOk());
  ASSERT_THAT(output->Clear(), IsOk());
  ASSERT_THAT(output->Append("<"), IsOk());
  ASSERT_THAT(output->AppendRange(Unwrap(InputFile::Open(path_)), 1, 3), IsOk());
  // On another file system, which the kernel does not copy from.
  ASSERT_THAT(output->AppendRange(Unwrap(InputFile::FromBytes("m", "memory")), 2, 4), IsOk());
  ASSERT_THAT(output->Append(">"), IsOk());
  EXPECT_EQ(Contents(), "earlier");
  ASSERT_THAT(output->Commit(), IsOk());
  EXPECT_EQ(Contents(), "<arlmory>");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(FilesTest, AnOutputKeepsLinksAndPermissions) {
  fs::permissions(path_, fs::perms::owner_all);
  fs::create_symlink("file", folder_ / "link");
  ASSERT_THAT(Unwrap(OutputFile::Create(folder_ / "link"))->Commit(), IsOk());
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(Contents(), "");
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_all);
}

TEST_F(FilesTest, AnInputThatShrinksIsAnError) {
  const InputFile input = Unwrap(InputFile::Open(path_));
  fs::resize_file(path_, 2);
  EXPECT_THAT(Unwrap(OutputFile::Create(folder_ / "out"))->AppendRange(input, 0, input.size()),
              IsBadInput("shrank"));
}

TEST_F(FilesTest, OnlyFilesAreInputs) {
  EXPECT_THAT(InputFile::Open(folder_), IsBadInput("is a folder"));
  EXPECT_THAT(InputFile::Open(folder_ / "absent"), IsBadInput("No such file"));
  EXPECT_THAT(InputFile::Open("/dev/zero"), IsBadInput("is a device"));
}

}  // namespace
}  // namespace litefit::client
