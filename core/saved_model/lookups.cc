#include "core/saved_model/lookups.h"

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/resources.h"

namespace litefit::saved_model {
namespace {

using Types = std::initializer_list<std::pair<const char*, int32_t>>;

class Nodes {
 public:
  Nodes(Body& body, std::string prefix, bool in_function)
      : body_(body), prefix_(std::move(prefix)), in_function_(in_function) {}

  // `port` is the name of the output with this index.
  Value Add(const char* op, std::vector<Value> inputs, Types types, const char* port = "output",
            int index = 0) {
    Node& node = body_.nodes.emplace_back();
    node.message.set_name(absl::StrCat(prefix_, "/", op));
    node.message.set_op(op);
    node.inputs = std::move(inputs);
    node.in_function = true;
    for (const auto& [name, type] : types) AddAttr(node.message, name).set_type(type);
    const int id = static_cast<int>(body_.nodes.size()) - 1;
    return in_function_ ? Value{id, port, 0} : Value{id, "", index};
  }

  Value Int(int32_t number, bool as_list = false) {
    tf::Tensor tensor;
    tensor.set_type(kInt32);
    tensor.add_ints(number);
    tf::Shape& shape = *tensor.mutable_shape();
    if (as_list) shape.add_dims()->set_size(1);
    const Value constant = Add("Const", {}, {{"dtype", kInt32}});
    Attr(constant, "value").set_tensor(tensor.SerializeAsString());
    return constant;
  }

  Value Flatten(Value x, int32_t type) {
    return Add("Reshape", {std::move(x), Int(-1, /*as_list=*/true)},
               {{"T", type}, {"Tshape", kInt32}});
  }
  Value Size(Value x, int32_t type) {
    return Add("Size", {std::move(x)}, {{"T", type}, {"out_type", kInt32}});
  }
  Value Join(Value first, Value second, int32_t type) {
    const Value joined = Add("ConcatV2", {std::move(first), std::move(second), Int(0)},
                             {{"T", type}, {"Tidx", kInt32}});
    Attr(joined, "N").set_number(2);
    return joined;
  }
  Value Gather(Value table, Value rows, int32_t type) {
    const Value picked = Add("GatherV2", {std::move(table), std::move(rows), Int(0)},
                             {{"Tparams", type}, {"Tindices", kInt32}, {"Taxis", kInt32}});
    Attr(picked, "batch_dims").set_number(0);
    return picked;
  }

 private:
  tf::AttrValue& Attr(const Value& value, const char* name) {
    return AddAttr(body_.nodes[value.node].message, name);
  }

  Body& body_;
  std::string prefix_;
  bool in_function_;
};

// Of each of `asked` among `keys`, or the number of keys.
Value Rows(const Value& keys, const Value& asked, int32_t type, Nodes& nodes) {
  const Value numbers = nodes.Add("Unique", {nodes.Join(keys, nodes.Flatten(asked, type), type)},
                                  {{"T", type}, {"out_idx", kInt32}}, "idx", 1);
  const Value count = nodes.Size(numbers, kInt32);
  const Value places = nodes.Add("Range", {nodes.Int(0), count, nodes.Int(1)}, {{"Tidx", kInt32}});
  const Value first = nodes.Add("UnsortedSegmentMin", {places, numbers, count},
                                {{"T", kInt32}, {"Tindices", kInt32}, {"Tnumsegments", kInt32}});
  const Value known = nodes.Size(keys, type);
  const Value tail =
      nodes.Add("Slice", {numbers, nodes.Flatten(known, kInt32), nodes.Int(-1, /*as_list=*/true)},
                {{"T", kInt32}, {"Index", kInt32}});
  return nodes.Add("Minimum", {nodes.Gather(first, tail, kInt32), known}, {{"T", kInt32}}, "z");
}

}  // namespace

absl::Status ReplaceLookup(int id, const LoadTime::Table& table, const tf::Node& maker,
                           bool in_function, Body& body) {
  Node& node = body.nodes[id];
  const int32_t key_type = GetAttr(maker, "key_dtype").type();
  const int32_t value_type = GetAttr(maker, "value_dtype").type();
  Nodes nodes(body, node.message.name(), in_function);
  if (absl::StartsWith(node.message.op(), "LookupTableSize")) {
    node.inputs = {nodes.Add("Unique", {table.keys}, {{"T", key_type}, {"out_idx", kInt32}}, "y")};
    ReplaceOp(node, "Size");
    AddAttr(node.message, "T").set_type(key_type);
    AddAttr(node.message, "out_type").set_type(kInt64);
    return absl::OkStatus();
  }
  if (node.inputs.size() != 3) return Malformed(DescribeOp(node.message), " lacks an input");
  const Value asked = node.inputs[1];
  const Value answers =
      nodes.Join(table.values, nodes.Flatten(node.inputs[2], value_type), value_type);
  node.inputs = {nodes.Gather(answers, Rows(table.keys, asked, key_type, nodes), value_type),
                 nodes.Add("Shape", {asked}, {{"T", key_type}, {"out_type", kInt32}})};
  ReplaceOp(node, "Reshape");
  AddAttr(node.message, "T").set_type(value_type);
  AddAttr(node.message, "Tshape").set_type(kInt32);
  return absl::OkStatus();
}

}  // namespace litefit::saved_model
