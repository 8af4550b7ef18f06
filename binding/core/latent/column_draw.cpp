#include "core/latent/column_draw.h"

namespace pca {

Vector drawPeriods(const ColumnCounts& counts) {
  constexpr double kLeastDrawnCells = 1 << 22, kOnesOfAnyColumn = 2;
  const Index d = counts.cols();
  const double rows = static_cast<double>(counts.rows), cols = static_cast<double>(d);
  if (rows * cols <= kLeastDrawnCells) return {};
  const double wanted = std::max(kLeastDrawn, kDrawnForEachEntry * sum(counts.sums) / rows);
  // Each column is taken at least twice in a pass.
  const double longest = std::exp2(std::floor(std::log2(std::max(rows / (2 * kDrawnTileRows), 1.0))));
  const auto shareAt = [&](double rate, Index j) {
    return std::min(rate * (counts.sums[j] + kOnesOfAnyColumn), 1.0);
  };
  double rate = wanted / (sum(counts.sums) + kOnesOfAnyColumn * cols);
  // What the columns that are always taken do not need goes to the others.
  for (int round = 0; round < 4; ++round)
    rate *= wanted / sum(tabulate(d, [&](Index j) { return shareAt(rate, j); }));
  const Vector periods = tabulate(
      d, [&](Index j) { return std::min(std::exp2(std::round(-std::log2(shareAt(rate, j)))), longest); });
  return sum(reciprocals(periods)) <= cols / 2 ? periods : Vector();
}

ColumnDraw::ColumnDraw(const Parameters& parameters) : groups_{{1, {}}} {
  for (Index j = 0; j < parameters.cols(); ++j) {
    const int power = parameters.drawPeriods.empty() ? 0 : std::ilogb(parameters.drawPeriods[j]);
    while (std::ssize(groups_) <= power) groups_.push_back({2 * groups_.back().period, {}});
    groups_[power].columns.push_back(j);
  }
  std::uint64_t seed = splitMix(parameters.drawSeed);
  for (Group& group : std::span(groups_).subspan(1)) {
    std::vector<Index>& columns = group.columns;
    for (Index i = std::ssize(columns) - 1; i > 0; --i)
      std::swap(columns[i], columns[static_cast<Index>(uniformFrom(seed) * static_cast<double>(i + 1))]);
  }
}

std::vector<ColumnDraw::Group> ColumnDraw::ofTile(std::uint64_t tile,
                                                  const std::vector<Index>& certain) const {
  std::vector<Group> drawn{{1, {}}};
  std::ranges::set_union(groups_[0].columns, certain, std::back_inserter(drawn[0].columns));
  for (const auto& [period, columns] : std::span(groups_).subspan(1)) {
    const auto step = static_cast<std::uint64_t>(period);
    Group group{period, {}};
    for (std::uint64_t at = tile % step; at < columns.size(); at += step) {
      if (!std::ranges::binary_search(certain, columns[at])) group.columns.push_back(columns[at]);
    }
    // In the order in which the model holds them.
    std::ranges::sort(group.columns);
    if (!group.columns.empty()) drawn.push_back(std::move(group));
  }
  return drawn;
}

}  // namespace pca
