// Damaged and hostile SavedModels. tests/freeze checks sound ones against TensorFlow.

#include "core/saved_model/freeze.h"

#include <map>
#include <random>
#include <string>

#include "core/saved_model/attrs.h"
#include "flatbuffers/util.h"
#include "tests/core/test_support.h"

namespace litefit::saved_model {
namespace {

using Files = std::map<std::string, std::string>;

constexpr char kGraph[] = "saved_model.pb";
constexpr char kIndex[] = "variables/variables.index";
constexpr char kShard[] = "variables/variables.data-00000-of-00001";

Files SoundFiles() {
  Files files;
  for (const std::string name : {kGraph, kIndex, kShard}) {
    const std::string path = LITEFIT_SOURCE_DIR "/tests/cases/variables/saved_batch_dims/" + name;
    EXPECT_TRUE(flatbuffers::LoadFile(path.c_str(), true, &files[name])) << path;
  }
  return files;
}

absl::StatusOr<std::string> FrozenBytes(const Files& files, Monitor&& monitor = Monitor()) {
  const absl::StatusOr<Frozen> frozen = Freeze({files.begin(), files.end()}, "", monitor);
  if (!frozen.ok()) return frozen.status();
  return Join(frozen->graph);
}

tf::Node MakeNode(const std::string& name, const std::string& op,
                  const std::vector<std::string>& inputs = {}) {
  tf::Node node;
  node.set_name(name);
  node.set_op(op);
  for (const std::string& input : inputs) node.add_inputs(input);
  return node;
}

// Its signature has input "x" and output "y", which are the nodes "in" and "out".
tf::MetaGraph GraphOf(const std::vector<tf::Node>& nodes) {
  tf::MetaGraph graph;
  *graph.mutable_graph()->add_nodes() = MakeNode("in", "Placeholder");
  for (const tf::Node& node : nodes) *graph.mutable_graph()->add_nodes() = node;
  tf::Signature& signature = *graph.add_signatures()->mutable_signature();
  signature.add_inputs()->set_key("x");
  signature.mutable_inputs(0)->mutable_endpoint()->set_tensor("in:0");
  signature.add_outputs()->set_key("y");
  signature.mutable_outputs(0)->mutable_endpoint()->set_tensor("out:0");
  return graph;
}

// From argument "a" to result "b".
void AddFunction(tf::MetaGraph& graph, const std::string& name, const std::vector<tf::Node>& nodes,
                 const std::string& result) {
  tf::Function& function = *graph.mutable_graph()->mutable_library()->add_functions();
  function.mutable_type()->set_name(name);
  function.mutable_type()->add_inputs()->set_name("a");
  function.mutable_type()->add_outputs()->set_name("b");
  for (const tf::Node& node : nodes) *function.add_nodes() = node;
  function.add_results()->set_port("b");
  function.mutable_results(0)->set_source(result);
}

Files FilesOf(const tf::MetaGraph& graph) {
  tf::SavedModel model;
  *model.add_meta_graphs() = graph;
  return {{kGraph, model.SerializeAsString()}};
}

TEST(Freeze, BorrowsTheValuesOfVariables) {
  const Files files = SoundFiles();
  Monitor monitor;
  const Frozen frozen = Unwrap(Freeze({files.begin(), files.end()}, "", monitor));
  EXPECT_TRUE(std::ranges::any_of(frozen.graph, [&](const Buffer& piece) {
    return piece.data() == files.at(kShard).data() &&
           piece.size() == frozen.report.variables(0).size_bytes();
  }));
}

TEST(Freeze, NamesAFileThatIsMissing) {
  for (const char* name : {kGraph, kIndex, kShard}) {
    Files files = SoundFiles();
    files.erase(name);
    EXPECT_THAT(FrozenBytes(files), IsBadInput(name));
  }
}

TEST(Freeze, NamesAFileThatIsCutShort) {
  for (const char* name : {kGraph, kIndex, kShard}) {
    Files files = SoundFiles();
    files[name].pop_back();
    EXPECT_THAT(FrozenBytes(files), IsBadInput(name));
  }
}

TEST(Freeze, NoticesAChangeToAnyByteOfTheShard) {
  Files files = SoundFiles();
  for (size_t at = 0; at < files[kShard].size(); at += 7) {
    files[kShard][at] ^= 1;
    ASSERT_THAT(FrozenBytes(files), IsBadInput("does not match its checksum")) << at;
    files[kShard][at] ^= 1;
  }
}

TEST(Freeze, RefusesOrIgnoresAChangeToAnyByteOfTheIndex) {
  Files files = SoundFiles();
  const std::string expected = Unwrap(FrozenBytes(files));
  for (char& byte : files[kIndex]) {
    byte ^= 0x10;
    const absl::StatusOr<std::string> result = FrozenBytes(files);
    ASSERT_TRUE(result.ok() ? *result == expected : absl::IsInvalidArgument(result.status()));
    byte ^= 0x10;
  }
}

TEST(Freeze, GivesAGraphOrARefusalWhicheverBytesOfTheGraphAreChanged) {
  const Files sound = SoundFiles();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    Files files = sound;
    files[kGraph][random() % files[kGraph].size()] = static_cast<char>(random() % 128);
    const absl::Status status = FrozenBytes(files).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 20);
}

TEST(Freeze, PassesUnknownFieldsThrough) {
  tf::Node node = MakeNode("out", "Relu", {"in"});
  node.mutable_unknown_fields()->append("\xa2\x06\x04kept");
  EXPECT_THAT(Unwrap(FrozenBytes(FilesOf(GraphOf({node})))),
              testing::HasSubstr("\xa2\x06\x04kept"));
}

TEST(Freeze, CountsThePortsOfAnOpThatTheModelDoesNotDescribe) {
  tf::MetaGraph known = GraphOf({MakeNode("out", "f", {"in"})});
  tf::MetaGraph unknown = known;
  AddFunction(known, "f", {MakeNode("top", "TopKV2", {"a", "a"})}, "top:indices:0");
  EXPECT_THAT(Unwrap(FrozenBytes(FilesOf(known))), testing::HasSubstr("top:1"));
  AddFunction(unknown, "f", {MakeNode("n", "Novel", {"a"})}, "n:second:0");
  EXPECT_THAT(FrozenBytes(FilesOf(unknown)), IsBadInput("output 'second' of op 'Novel'"));
}

TEST(Freeze, RefusesWhatHasNoValue) {
  const auto freeze = [](const std::vector<tf::Node>& nodes) {
    return FrozenBytes(FilesOf(GraphOf(nodes)));
  };
  EXPECT_THAT(freeze({MakeNode("out", "Relu", {"gone"})}), IsBadInput("no node 'gone'"));
  EXPECT_THAT(freeze({MakeNode("out", "Placeholder")}), IsBadInput("placeholder 'out'"));
  EXPECT_THAT(freeze({MakeNode("out", "IdentityN", {"out"})}), IsBadInput("cycle"));
  EXPECT_THAT(freeze({MakeNode("v", "VarHandleOp"), MakeNode("out", "ReadVariableOp", {"v"})}),
              IsBadInput("variable 'v': the SavedModel does not restore it"));
}

TEST(Freeze, RefusesRecursion) {
  tf::MetaGraph graph = GraphOf({MakeNode("out", "f", {"in"})});
  AddFunction(graph, "f", {MakeNode("again", "f", {"a"})}, "again:b:0");
  EXPECT_THAT(FrozenBytes(FilesOf(graph)), IsBadInput("calls itself"));
}

struct Budget : Monitor {
  absl::Status Charge(int64_t bytes) override {
    left -= bytes;
    return left < 0 ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  }
  int64_t left = 4 << 20;
};

TEST(Freeze, ChargesForCallsThatUnfold) {
  tf::MetaGraph graph = GraphOf({MakeNode("out", "f60", {"in"})});
  AddFunction(graph, "f0", {}, "a");
  for (int level = 1; level <= 60; ++level) {
    const std::string callee = absl::StrCat("f", level - 1);
    AddFunction(graph, absl::StrCat("f", level),
                {MakeNode("p", callee, {"a"}), MakeNode("q", callee, {"p:b:0"})}, "q:b:0");
  }
  EXPECT_TRUE(absl::IsResourceExhausted(FrozenBytes(FilesOf(graph), Budget()).status()));
}

TEST(Freeze, ChargesForParsing) {
  const tf::MetaGraph graph = GraphOf(std::vector<tf::Node>(100'000));
  EXPECT_TRUE(absl::IsResourceExhausted(FrozenBytes(FilesOf(graph), Budget()).status()));
}

}  // namespace
}  // namespace litefit::saved_model
