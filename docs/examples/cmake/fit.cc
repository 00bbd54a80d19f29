// Rewrites a model through a server: fit HOST:PORT MODEL OUT

#include <iostream>

#include "litefit/client.h"

namespace {

absl::Status Fit(const char* server, const char* model_path, const char* out_path) {
  litefit::client::Config config;
  config.servers = {server};
  const auto client = litefit::client::Client::Create(config);
  if (!client.ok()) return client.status();
  const auto model = litefit::client::InputFile::Open(model_path);
  if (!model.ok()) return model.status();
  const auto out = litefit::client::OutputFile::Create(out_path);
  if (!out.ok()) return out.status();

  litefit::v1::Options options;
  options.add_targets("mldrift");
  const auto report = client->Rewrite(*model, options, **out);
  if (!report.ok()) return report.status();
  std::cout << litefit::v1::Verdict_Name(report->targets(0).after().verdict()) << "\n";
  return (*out)->Commit();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = argc == 4 ? Fit(argv[1], argv[2], argv[3])
                                        : absl::InvalidArgumentError("fit HOST:PORT MODEL OUT");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
