#pragma once

#include <algorithm>

namespace litefit::render {

// Where an op runs.
struct Standing {
  // As in Assessment.placement.
  char letter;
  const char* css_class;
  // Where there is no style sheet.
  const char* color;
  const char* meaning;
};

// Least grave first.
inline constexpr Standing kStandings[] = {
    {'-', "idle", "#e0e0e0", "never runs"},
    {'G', "gpu", "#a5d6a7", "on the GPU"},
    {'C', "cut", "#fff59d", "on the CPU because of other ops"},
    {'R', "refused", "#ffb74d", "refused: on the CPU"},
    {'F', "fatal", "#c62828", "makes the model fail"},
    {'W', "wrong", "#8e24aa", "miscomputed"},
};

inline const Standing* StandingOf(char letter) {
  const Standing* found = std::ranges::find(kStandings, letter, &Standing::letter);
  return found == std::end(kStandings) ? std::begin(kStandings) : found;
}

}  // namespace litefit::render
