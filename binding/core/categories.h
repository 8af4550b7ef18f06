// Columns of 0 and 1 that stand for the levels of a category.
#pragma once

#include "core/host_rows.h"
#include "core/vectors.h"

namespace pca {

struct Categories {
  bool isLevel(Index column) const { return column < std::ssize(of) && of[column] > 0; }

  // Makes the guesses at each category's missing levels probabilities: at least 0, and with the known ones 1
  // in all.
  void normalise(HostRows given, HostOutput filled) const {
    if (std::ssize(of) != given.cols) return;
    const auto count = static_cast<std::size_t>(std::ranges::max(of)) + 1;
    Vector known(count), guessed(count), missing(count);
    withAnyCells(given, [&](const auto* cells) {
      withCells(filled, [&]<class Out>(Out* out) {
        for (Index start = 0; start < given.rows * given.cols; start += given.cols) {
          for (Vector* sums : {&known, &guessed, &missing}) std::ranges::fill(*sums, 0);
          const auto forLevels = [&](auto visit) {
            for (Index j = 0; j < given.cols; ++j) {
              if (of[j] > 0)
                visit(static_cast<std::size_t>(of[j]), std::isnan(+cells[start + j]), out[start + j]);
            }
          };
          forLevels([&](std::size_t category, bool isGuess, Out& cell) {
            if (isGuess && cell < 0) cell = 0;
            (isGuess ? guessed : known)[category] += cell;
            missing[category] += isGuess;
          });
          forLevels([&](std::size_t category, bool isGuess, Out& cell) {
            if (!isGuess) return;
            const double share = guessed[category] == 0 ? 1 / missing[category] : cell / guessed[category];
            cell = static_cast<Out>(std::max(1 - known[category], 0.0) * share);
          });
        }
      });
    });
  }

  // Each column's category, from 1, or 0 for a number. Empty if there are none.
  Vector of = {};
};

}  // namespace pca
