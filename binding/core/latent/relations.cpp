#include "core/latent/relations.h"

#include <set>

#include "core/host_rows.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

// Of a column's deviation. It allows for cells that were rounded to float32.
constexpr double kExactness = 1e-6;
// Fewer rows than this, beyond the unknowns, could agree by chance.
constexpr Index kLeastSpareRows = 10;

class RelationSearch {
 public:
  explicit RelationSearch(SparseRows sample)
      : columns_(transposed(expanded(sample))), d_(columns_.rows), medians_(d_), units_(d_) {
    for (Index j = 0; j < d_; ++j) {
      Vector cells;
      std::ranges::copy_if(columns_.row(j), std::back_inserter(cells), [](double x) { return x == x; });
      medians_[j] = median(cells);
      for (double& cell : cells) cell -= medians_[j];
      const Index varied = std::ranges::count_if(cells, [](double x) { return x != 0; }),
                  quarters = 4 * std::ssize(cells) / (sample.rows + 1);
      // A rare level is never given up, but its category's relation needs it.
      const bool isRare = varied < kLeastSpareRows;
      if (varied == 0 || (isRare && quarters < 3)) continue;
      units_[j] = unitNear(largestMagnitude(cells));
      for (double& cell : columns_.row(j)) cell = (cell - medians_[j]) / units_[j];
      free_.push_back(j);
      quarters_.push_back(isRare ? 4 : quarters);
    }
  }

  Relations run() {
    Relations found{HostMatrix(0, d_ + 2)};
    // A column with far fewer cells is given up first, and otherwise the last.
    std::vector<Index> order(free_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](Index at) { return quarters_[at]; });
    for (Index& at : order) at = free_[at];

    const std::vector<Index> complete = variedRows(rowsWithAll(free_, columns_.cols), 2 * d_ + 64);
    const bool hasCompleteRows = std::ssize(complete) >= d_ + kLeastSpareRows;
    if (hasCompleteRows) free_.assign(order.rbegin(), order.rend());
    const std::vector<Index> suspects = hasCompleteRows ? Fit(*this, free_, complete).dependent : order;
    for (const Index j : suspects) {
      std::vector<Index> others = free_;
      std::erase(others, j);
      if (hasCompleteRows)
        std::erase_if(others, [&](Index other) { return std::ranges::count(suspects, other) > 0; });
      const Vector terms = hasCompleteRows ? termsOf(j, others, complete) : termsByStepwise(j, others);
      if (terms.empty()) continue;
      found.terms.appendRows(terms);
      std::erase(free_, j);
    }
    return 2 * found.count() > std::ssize(order) ? Relations() : found;
  }

 private:
  // Gram-Schmidt on some columns, after a column of ones, over rows that have them all.
  struct Fit {
    Fit(const RelationSearch& search, const std::vector<Index>& chosen, const std::vector<Index>& rows)
        : basis(0, std::ssize(rows)), recipes(0, std::ssize(chosen) + 1) {
      for (Index at = -1; at < std::ssize(chosen); ++at) {
        residual =
            tabulate(basis.cols, [&](Index i) { return at < 0 ? 1 : search.columns_[chosen[at]][rows[i]]; });
        recipe.assign(recipes.cols, 0);
        recipe[at + 1] = 1;
        double spread = 0;
        for (Index b = 0; b < basis.rows; ++b) {
          const double overlap = dot(basis.row(b), residual);
          addInto(residual, basis.row(b), -overlap);
          addInto(recipe, recipes.row(b), -overlap);
          if (b == 0) spread = std::sqrt(dot(residual, residual));
        }
        const double left = std::sqrt(dot(residual, residual));
        isExact = at >= 0 && spread > 1e-9 && left <= kExactness * spread;
        if (isExact) dependent.push_back(chosen[at]);
        if (isExact || left <= 1e-9) continue;
        basis.appendRows(tabulate(basis.cols, [&](Index i) { return residual[i] / left; }));
        recipes.appendRows(tabulate(recipes.cols, [&](Index i) { return recipe[i] / left; }));
      }
    }

    HostMatrix basis, recipes;
    std::vector<Index> dependent;
    // Of the last column: what the others leave of it, which is this combination of the ones and the columns.
    Vector residual, recipe;
    bool isExact = false;
  };

  std::vector<Index> rowsWithAll(const std::vector<Index>& chosen, Index most) const {
    std::vector<Index> rows;
    for (Index i = 0; i < columns_.cols && std::ssize(rows) < most; ++i) {
      if (std::ranges::none_of(chosen, [&](Index j) { return std::isnan(columns_[j][i]); }))
        rows.push_back(i);
    }
    return rows;
  }

  // About `count` of them, evenly spaced, as a table may be sorted. A column that is nearly constant in those
  // brings a few more.
  std::vector<Index> variedRows(const std::vector<Index>& rows, Index count) const {
    constexpr Index kLeastVaried = 4;
    if (std::ssize(rows) <= count) return rows;
    std::set<Index> chosen;
    for (Index at = 0; at < count; ++at) chosen.insert(rows[at * std::ssize(rows) / count]);
    for (const Index j : free_) {
      const auto varies = [&](Index i) { return columns_[j][i] != 0; };
      Index lacking = kLeastVaried - std::ranges::count_if(chosen, varies);
      for (auto row = rows.begin(); lacking > 0 && row != rows.end(); ++row)
        lacking -= varies(*row) && chosen.insert(*row).second;
    }
    return {chosen.begin(), chosen.end()};
  }

  // Keeps those of `others` that the relation needs, and then checks it on every row that has them.
  Vector termsOf(Index column, std::vector<Index> others, const std::vector<Index>& rows) const {
    others.push_back(column);
    const Fit rough(*this, others, rows);
    std::vector<Index> needed;
    for (Index at = 0; at < std::ssize(others); ++at) {
      if (std::abs(rough.recipe[at + 1]) > 1e-4) needed.push_back(others[at]);
    }
    const std::vector<Index> all = rowsWithAll(needed, columns_.cols);
    const Fit fit(*this, needed, all);
    const auto varied = std::ranges::count_if(all, [&](Index i) { return columns_[column][i] != 0; });
    if (!fit.isExact || varied < kLeastSpareRows) return {};
    Vector terms(d_ + 2);
    terms[d_] = -fit.recipe[0] * units_[column];
    for (Index at = 0; at < std::ssize(needed); ++at) {
      const Index j = needed[at];
      terms[j] = fit.recipe[at + 1] * (units_[column] / units_[j]);
      terms[d_] += terms[j] * medians_[j];
    }
    terms[d_ + 1] = static_cast<double>(column);
    return std::isfinite(sum(terms)) ? terms : Vector();
  }

  // Where few rows are complete, forward selection finds a relation among a few columns.
  Vector termsByStepwise(Index column, std::vector<Index> others) const {
    constexpr Index kMostTerms = 8, kMostRows = 96;
    std::vector<Index> chosen{column};
    for (;;) {
      const std::vector<Index> rows = rowsWithAll(chosen, kMostRows);
      if (std::ssize(rows) < std::ssize(chosen) + kLeastSpareRows) return {};
      const Fit fit(*this, chosen, rows);
      if (fit.isExact) return termsOf(column, {chosen.begin(), chosen.end() - 1}, rows);
      if (std::ssize(chosen) > kMostTerms || others.empty()) return {};
      const Vector gains =
          tabulate(std::ssize(others), [&](Index at) { return gainOf(others[at], fit, rows); });
      const auto next = others.begin() + (std::ranges::max_element(gains) - gains.begin());
      chosen.insert(chosen.end() - 1, *next);
      others.erase(next);
    }
  }

  // The squared partial correlation of a column with the fit's last, but for a common factor.
  double gainOf(Index column, const Fit& fit, const std::vector<Index>& rows) const {
    const Index known = fit.basis.rows - 1;
    Vector overlaps(known);
    double squares = 0, along = 0, seen = 0, residualSquares = 1e-300;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const double cell = columns_[column][rows[i]];
      if (std::isnan(cell)) continue;
      ++seen;
      for (Index b = 0; b < known; ++b) overlaps[b] += cell * fit.basis[b][i];
    }
    for (Index i = 0; i < std::ssize(rows); ++i) {
      double cell = columns_[column][rows[i]];
      if (std::isnan(cell)) continue;
      for (Index b = 0; b < known; ++b)
        cell -= overlaps[b] * fit.basis[b][i] * static_cast<double>(rows.size()) / seen;
      squares += cell * cell;
      along += cell * fit.residual[i];
      residualSquares += fit.residual[i] * fit.residual[i];
    }
    return seen >= kLeastSpareRows && squares > 0 ? along * along / squares / residualSquares : 0;
  }

  // As rows, about their medians and in units near their largest cells.
  HostMatrix columns_;
  const Index d_;
  Vector medians_, units_;
  // Those that vary and are not yet known to be redundant, and in how many quarters of the rows each is
  // observed.
  std::vector<Index> free_, quarters_;
};

}  // namespace

Relations Relations::of(const CellSample& sample) { return RelationSearch(sample.rows()).run(); }

Vector Relations::mask(Index cols) const {
  Vector mask(cols, 1.0);
  for (Index i = 0; i < count(); ++i) mask[redundantColumn(i)] = 0;
  return mask;
}

bool Relations::areValidFor(Index d) const {
  for (Index i = 0; i < count(); ++i) {
    if (cols() != d || !(terms[i][d + 1] >= 0 && terms[i][d + 1] < d)) return false;
  }
  return true;
}

// By Kaczmarz's projections. One sweep is enough unless two relations share a missing cell.
void Relations::impose(HostRows given, HostOutput filled) const {
  constexpr int kMostSweeps = 50;
  const Index d = cols();
  withAnyCells(given, [&](const auto* cells) {
    withCells(filled, [&]<class Out>(Out* out) {
      for (Index row = 0; row < given.rows && count() > 0; ++row, cells += d, out += d) {
        for (int sweep = 0, moves = 1; sweep < kMostSweeps && moves > 0; ++sweep) {
          moves = 0;
          for (Index i = 0; i < count(); ++i) {
            double lacking = terms[i][d], size = 0, freedom = 0;
            for (Index j = 0; j < d; ++j) {
              lacking -= terms[i][j] * out[j];
              size += std::abs(terms[i][j] * out[j]);
              if (std::isnan(+cells[j])) freedom += terms[i][j] * terms[i][j];
            }
            if (!(freedom > 0 && std::abs(lacking) > 4 * std::numeric_limits<Out>::epsilon() * size))
              continue;
            ++moves;
            for (Index j = 0; j < d; ++j) {
              if (std::isnan(+cells[j])) out[j] += static_cast<Out>(terms[i][j] * (lacking / freedom));
            }
          }
        }
      }
    });
  });
}

}  // namespace pca
