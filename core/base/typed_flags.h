#pragma once

// Flags for quantities, which both programs have. Only their parsers include this.

#include <string>

#include "CLI/App.hpp"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace litefit {

// `parse` gives a StatusOr.
template <typename T, typename Parse>
CLI::Option* AddParsed(CLI::App& app, const char* name, T& value, const char* help, Parse parse) {
  const auto set = [name, &value, parse](const CLI::results_t& texts) {
    const auto parsed = parse(texts.back());
    if (!parsed.ok()) throw CLI::ValidationError(name, std::string(parsed.status().message()));
    value = static_cast<T>(*parsed);
    return true;
  };
  return app.add_option(name, CLI::callback_t(set), help);
}

inline CLI::Option* AddSize(CLI::App& app, const char* name, int64_t& bytes, const char* help) {
  return AddParsed(app, name, bytes, help, ParseSize)->option_text("SIZE");
}

inline CLI::Option* AddTime(CLI::App& app, const char* name, absl::Duration& time, const char* help,
                            absl::Duration least = absl::ZeroDuration()) {
  const auto parse = [least](const std::string& text) -> absl::StatusOr<absl::Duration> {
    ASSIGN_OR_RETURN(const absl::Duration parsed, ParseTime(text));
    if (parsed < least) return BadInput("it must be at least ", absl::FormatDuration(least));
    return parsed;
  };
  return AddParsed(app, name, time, help, parse)->option_text("TIME");
}

template <typename T>
CLI::Option* AddCount(CLI::App& app, const char* name, T& count, int64_t least, int64_t most,
                      const char* help) {
  const auto parse = [=](const std::string& text) { return ParseCount(text, least, most); };
  return AddParsed(app, name, count, help, parse)->option_text("N");
}

}  // namespace litefit
